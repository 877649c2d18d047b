/* Serves one recording to the browser, on threads of its own that take no signals. */
#pragma once

#include "model/profile.h"

struct server_options {
    const char *path;
    char **source_maps;             /* may be NULL */
    uint16_t port;                  /* 0 for any */
    struct profile_options reading; /* only for its progress */
};

/* Returns when the recording has been read. */
struct server *server_start(const struct server_options *options, GError **error);
void server_stop(struct server *server);

/* Free these with g_free. The second works once, and may be shown to other users. */
char *server_url(const struct server *server);
char *server_ticket_url(const struct server *server);
