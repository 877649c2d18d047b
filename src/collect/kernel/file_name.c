#include "collect/kernel/file_name.h"

#include <arpa/inet.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cursor.h"
#include "collect/socket_name.h"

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

static char *unix_path(const struct raw_file *file)
{
    struct cursor address = cursor_over(file + 1, file->name_size);
    cursor_bytes(&address, offsetof(struct sockaddr_un, sun_path));
    if (cursor_left(&address) == 0)
        return g_strdup("");
    bool is_abstract = *address.position == '\0';
    cursor_bytes(&address, is_abstract);
    return g_strdup_printf("%s%.*s", is_abstract ? "@" : "", (int)cursor_left(&address),
                           (const char *)address.position);
}

static struct socket_facts socket_of(const struct raw_file *file, const char *path)
{
    struct socket_facts socket = {file->family,
                                  file->socket_type,
                                  file->own_port,
                                  ntohs(file->peer_port),
                                  .is_accepted = file->is_accepted,
                                  .path = path};
    memcpy(socket.peer_address, file->peer_address, sizeof socket.peer_address);
    return socket;
}

char *file_name_of(const struct raw_file *file)
{
    if (S_ISFIFO(file->mode) && !file->reaches_root)
        return g_strdup("pipe");
    if (!S_ISSOCK(file->mode))
        return join_path(file);
    g_autofree char *path = unix_path(file);
    struct socket_facts socket = socket_of(file, path);
    return socket_name(&socket);
}

bool file_serves_requests(const struct raw_file *file)
{
    struct socket_facts socket = socket_of(file, "");
    return S_ISSOCK(file->mode) && socket_serves_requests(&socket);
}
