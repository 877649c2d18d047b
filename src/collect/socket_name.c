#include "collect/socket_name.h"

#include <arpa/inet.h>
#include <glib.h>

static bool is_internet(const struct socket_facts *socket)
{
    return socket->family == AF_INET || socket->family == AF_INET6;
}

static char *name_internet_socket(const struct socket_facts *socket)
{
    const char *protocol = socket->type == SOCK_STREAM  ? "tcp"
                           : socket->type == SOCK_DGRAM ? "udp"
                                                        : "ip";
    if (socket->peer_port == 0)
        return g_strdup_printf("%s port %u", protocol, socket->own_port);
    char host[INET6_ADDRSTRLEN] = "";
    inet_ntop(socket->family, socket->peer_address, host, sizeof host);
    g_autofree char *peer =
        g_strdup_printf(socket->family == AF_INET6 ? "[%s]:%u" : "%s:%u", host, socket->peer_port);
    return socket->is_accepted
               ? g_strdup_printf("%s port %u from %s", protocol, socket->own_port, peer)
               : g_strdup_printf("%s to %s", protocol, peer);
}

char *socket_name(const struct socket_facts *socket)
{
    if (socket->family == AF_UNIX)
        return g_strconcat("unix socket", *socket->path ? " " : "", socket->path, NULL);
    return is_internet(socket) ? name_internet_socket(socket) : g_strdup("socket");
}

bool socket_serves_requests(const struct socket_facts *socket)
{
    return socket->is_accepted || (is_internet(socket) && socket->peer_port == 0);
}
