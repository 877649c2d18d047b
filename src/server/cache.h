/* Keeps the values that were asked for last. Any thread may ask; one makes a value while the others
 * that want it wait. A value lives for as long as it is kept or anyone holds its entry. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct cached {
    void *value;
    GDestroyNotify destroy;
    struct cached *basis; /* that the value points into; released with it. May be NULL. */
    GMutex lock;          /* for a value that is for one thread at a time */
    char *key;
};

struct cache {
    unsigned capacity;
    GQueue entries; /* the latest first */
    GMutex lock;
};

/* Sets the first three members of `entry`, or fails. */
typedef bool cache_maker(struct cached *entry, void *context, GError **error);

void cache_deinit(struct cache *cache);
/* NULL if `make` fails, which is not remembered. */
struct cached *cache_get(struct cache *cache, const char *key, cache_maker *make, void *context,
                         GError **error);

struct cached *cached_hold(struct cached *entry);
void cached_release(struct cached *entry);

typedef struct cached cached_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cached_t, cached_release)
