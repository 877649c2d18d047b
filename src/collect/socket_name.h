/* What a socket is called in reports. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct socket_facts {
    uint16_t family;
    uint16_t type;
    uint16_t own_port;
    uint16_t peer_port; /* 0 without a peer */
    uint8_t peer_address[16];
    bool is_accepted;
    const char *path; /* of a Unix socket: "" for none, and an abstract one begins with @ */
};

/* "tcp to 10.0.0.7:5432", "unix socket /run/db". A new string. */
char *socket_name(const struct socket_facts *socket);
bool socket_serves_requests(const struct socket_facts *socket);
