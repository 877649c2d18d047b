/* A hash map from two 64-bit numbers to one, for the per-event path, where GHashTable's calls
 * through function pointers and boxed keys cost too much. A zeroed map is empty. The value 0 means
 * "absent", and entries go only all at once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pair_map_entry {
    uint64_t first;
    uint64_t second;
    uint64_t value;
};

struct pair_map {
    struct pair_map_entry *entries;
    size_t capacity; /* a power of two, or 0 */
    size_t count;
};

/* Frees the entries and leaves the map empty and usable. */
void pair_map_deinit(struct pair_map *map);
/* `value` must not be 0. */
void pair_map_set(struct pair_map *map, uint64_t first, uint64_t second, uint64_t value);

/* The entry that holds the key, or the free one that would. The map must have a capacity. */
static inline struct pair_map_entry *pair_map_probe(const struct pair_map *map, uint64_t first,
                                                    uint64_t second)
{
    uint64_t hash = first * 0x9e3779b97f4a7c15 + second;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    for (size_t index = hash >> 32;; index++) {
        struct pair_map_entry *entry = &map->entries[index & (map->capacity - 1)];
        if (entry->value == 0 || (entry->first == first && entry->second == second))
            return entry;
    }
}

static inline uint64_t pair_map_get(const struct pair_map *map, uint64_t first, uint64_t second)
{
    return map->capacity ? pair_map_probe(map, first, second)->value : 0;
}

/* Numbers the keys of `map` from 1, in the order in which they first come. */
static inline uint32_t pair_map_number(struct pair_map *map, uint64_t first, uint64_t second)
{
    uint64_t number = pair_map_get(map, first, second);
    if (!number) {
        number = map->count + 1;
        pair_map_set(map, first, second, number);
    }
    return (uint32_t)number;
}
