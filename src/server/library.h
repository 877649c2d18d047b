/* The recording that is being viewed, and what has been worked out from it. Any thread may use it.
 *
 * The file is read anew for each way in which `weft report` would read it, such as for each range
 * of time, so that both give the same figures. */
#pragma once

#include "query/query.h"
#include "server/ask.h"
#include "server/cache.h"

struct library {
    char *name; /* the file's base name */
    int fd;
    char **source_maps;
    struct cached *whole; /* the study of all of it */
    struct cache studies;
    struct cache timeline;
    struct cache answers; /* of any sort; their keys tell them apart */
    struct cache lanes;
    GThread *warmer;
    gint is_closing;
};

/* `options` is only for its progress. */
struct library *library_open(const char *path, char **source_maps, struct profile_options options,
                             GError **error);
void library_close(struct library *library);

/* Reads, in the background, the recording in the ways that the user is likely to want next. */
void library_warm_up(struct library *library);

/* The request that the arguments view, by, filter, time, cpus, focus and module make. `view`
 * overrides the first unless it is NULL. */
bool library_request(const struct library *library, const struct ask *ask, const char *view,
                     struct request *request, GError **error);
/* A struct study that can answer `request`. */
struct cached *library_study(struct library *library, const struct request *request,
                             GError **error);
/* The struct lanes of the whole recording, under the argument filter. */
struct cached *library_lanes(struct library *library, const struct ask *ask, GError **error);

/* A key for `answers`, from the study and the arguments of these names. Free it with g_free. */
char *library_key(const char *sort, const struct cached *study, const struct ask *ask,
                  const char *const *names);
