/* Translates the consecutive ids of a recording's table into the model's own. Ids that a segment
 * has left behind can be dropped, so that the map does not grow with the file. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/pair_map.h"

struct id_map {
    uint32_t first_id;
    GArray *values;
};

static inline void id_map_init(struct id_map *map)
{
    *map = (struct id_map){.values = g_array_new(false, false, sizeof(uint32_t))};
}

static inline void id_map_deinit(struct id_map *map)
{
    g_array_unref(map->values);
}

static inline void id_map_clear(struct id_map *map)
{
    g_array_set_size(map->values, 0);
}

/* `id` is one more than the last. */
static inline void id_map_add(struct id_map *map, uint32_t id, uint32_t value)
{
    if (map->values->len == 0)
        map->first_id = id;
    g_array_append_val(map->values, value);
}

/* 0 for an id that is not there. */
static inline uint32_t id_map_get(const struct id_map *map, uint32_t id)
{
    uint32_t index = id - map->first_id;
    return index < map->values->len ? g_array_index(map->values, uint32_t, index) : 0;
}
