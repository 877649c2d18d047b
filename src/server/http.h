/* HTTP on loopback, by libmicrohttpd. It knows nothing of what is served. */
#pragma once

#include "server/ask.h"

struct http_request {
    const char *method;
    const char *path;
    const char *host; /* these two may be NULL */
    const char *origin;
    bool has_body;
    struct ask ask;
};

struct http_response {
    unsigned status;
    struct reply reply;
    char *location; /* for a redirection; is freed with g_free */
};

/* Is called on many threads at once. */
typedef struct http_response http_handler(void *context, const struct http_request *request);

/* Listens on 127.0.0.1 at `*port` or, if that is 0, at a free one, which it stores there. */
int http_listen(uint16_t *port, GError **error);

/* Takes over `listener`. Every response gets `headers`: names and values in turn, then NULL. */
struct http *http_start(int listener, http_handler *handler, void *context,
                        const char *const *headers, GError **error);
/* Waits for the requests that are being answered. */
void http_stop(struct http *http);
