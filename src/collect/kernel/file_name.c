#include "collect/kernel/file_name.h"

#include <arpa/inet.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cursor.h"

static char *join_path(const struct raw_file *file)
{
    GString *path = g_string_new(NULL);
    struct cursor parts = cursor_over(file + 1, file->name_size);
    while (cursor_left(&parts) > 0) {
        g_string_prepend(path, cursor_string(&parts));
        g_string_prepend_c(path, '/');
    }
    if (!file->reaches_root && path->len > 0)
        g_string_erase(path, 0, 1);
    else if (path->len == 0)
        g_string_append(path, file->reaches_root ? "/" : "");
    return g_string_free(path, false);
}

static char *name_unix_socket(const struct raw_file *file)
{
    struct cursor address = cursor_over(file + 1, file->name_size);
    cursor_bytes(&address, offsetof(struct sockaddr_un, sun_path));
    if (cursor_left(&address) == 0)
        return g_strdup("unix socket");
    bool is_abstract = *address.position == '\0';
    cursor_bytes(&address, is_abstract);
    return g_strdup_printf("unix socket %s%.*s", is_abstract ? "@" : "", (int)cursor_left(&address),
                           (const char *)address.position);
}

static char *name_internet_socket(const struct raw_file *file)
{
    const char *protocol = file->socket_type == SOCK_STREAM  ? "tcp"
                           : file->socket_type == SOCK_DGRAM ? "udp"
                                                             : "ip";
    if (file->peer_port == 0)
        return g_strdup_printf("%s port %u", protocol, file->own_port);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(file->family, file->peer_address, host, sizeof host);
    g_autofree char *peer = g_strdup_printf(file->family == AF_INET6 ? "[%s]:%u" : "%s:%u", host,
                                            ntohs(file->peer_port));
    return file->is_accepted ? g_strdup_printf("%s port %u from %s", protocol, file->own_port, peer)
                             : g_strdup_printf("%s to %s", protocol, peer);
}

static bool is_internet(const struct raw_file *file)
{
    return file->family == AF_INET || file->family == AF_INET6;
}

char *file_name_of(const struct raw_file *file)
{
    if (S_ISFIFO(file->mode) && !file->reaches_root)
        return g_strdup("pipe");
    if (!S_ISSOCK(file->mode))
        return join_path(file);
    if (file->family == AF_UNIX)
        return name_unix_socket(file);
    return is_internet(file) ? name_internet_socket(file) : g_strdup("socket");
}

bool file_serves_requests(const struct raw_file *file)
{
    return S_ISSOCK(file->mode) &&
           (file->is_accepted || (is_internet(file) && file->peer_port == 0));
}
