#include "base/pair_map.h"

#include <glib.h>

enum {
    FIRST_CAPACITY = 64
};

void pair_map_deinit(struct pair_map *map)
{
    g_free(map->entries);
    *map = (struct pair_map){0};
}

static void grow(struct pair_map *map)
{
    struct pair_map old = *map;
    map->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    map->entries = g_new0(struct pair_map_entry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pair_map_entry *entry = &old.entries[i];
        if (entry->value)
            *pair_map_probe(map, entry->first, entry->second) = *entry;
    }
    g_free(old.entries);
}

void pair_map_set(struct pair_map *map, uint64_t first, uint64_t second, uint64_t value)
{
    /* Linear probing slows sharply past three quarters full. */
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    struct pair_map_entry *entry = pair_map_probe(map, first, second);
    map->count += entry->value == 0;
    *entry = (struct pair_map_entry){first, second, value};
}
