/* The code maps of one file with their strings, and their way into and out of the cache. */
#pragma once

#include "base/pair_map.h"
#include "symbols/code_map.h"
#include "symbols/string_table.h"

struct answers {
    struct string_table strings;
    GPtrArray *maps;
    struct pair_map maps_by_stretch;
    size_t saved_map_count; /* how many of them the cache has */
};

void answers_init(struct answers *answers);
void answers_deinit(struct answers *answers);

const struct code_map *answers_find(const struct answers *answers, uint64_t address, uint32_t size);
/* Takes `map`. */
void answers_add(struct answers *answers, struct code_map *map);

/* `key` must change with anything that the answers depend on. Load before adding anything. */
void answers_load(struct answers *answers, const char *cache_directory, const char *key);
/* Does nothing unless there are new maps. */
void answers_save(const struct answers *answers, const char *cache_directory, const char *key);
