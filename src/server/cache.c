#include "server/cache.h"

static void clear_entry(void *pointer)
{
    struct cached *entry = pointer;
    if (entry->value)
        entry->destroy(entry->value);
    if (entry->basis)
        g_atomic_rc_box_release_full(entry->basis, clear_entry);
    g_mutex_clear(&entry->lock);
    g_free(entry->key);
}

struct cached *cached_hold(struct cached *entry)
{
    return g_atomic_rc_box_acquire(entry);
}

void cached_release(struct cached *entry)
{
    g_atomic_rc_box_release_full(entry, clear_entry);
}

void cache_deinit(struct cache *cache)
{
    g_queue_clear_full(&cache->entries, (GDestroyNotify)cached_release);
}

static int compare_key(const void *entry, const void *key)
{
    return strcmp(((const struct cached *)entry)->key, key);
}

static struct cached *find_entry(struct cache *cache, const char *key)
{
    g_autoptr(cached_t) oldest = NULL; /* is destroyed after the lock is let go */
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache->lock);
    GList *link = g_queue_find_custom(&cache->entries, key, compare_key);
    struct cached *entry = link ? link->data : g_atomic_rc_box_new0(struct cached);
    if (link) {
        g_queue_delete_link(&cache->entries, link);
    } else {
        g_mutex_init(&entry->lock);
        entry->key = g_strdup(key);
    }
    g_queue_push_head(&cache->entries, entry);
    if (cache->entries.length > cache->capacity)
        oldest = g_queue_pop_tail(&cache->entries);
    return cached_hold(entry);
}

struct cached *cache_get(struct cache *cache, const char *key, cache_maker *make, void *context,
                         GError **error)
{
    g_autoptr(cached_t) entry = find_entry(cache, key);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&entry->lock);
    if (entry->value || make(entry, context, error))
        return cached_hold(entry);
    g_clear_pointer(&entry->basis, cached_release);
    return NULL;
}
