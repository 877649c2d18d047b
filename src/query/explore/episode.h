/* Single things on the timeline: the state of a thread at an instant, and wakes. */
#pragma once

#include "query/explore/lanes.h"

/* One state of one thread, from its beginning to its end. */
struct episode {
    uint32_t thread;
    uint64_t begin_ns;
    uint64_t end_ns;
    const struct span *span;     /* the part of it at the instant */
    const struct sample *sample; /* in that part, or NULL */
    const struct wait *wait;     /* or NULL */
};

/* Of several threads in the lane, it takes the most active. False if there is none. */
bool episode_find(const struct lanes *lanes, const struct lane *lane, uint64_t time_ns,
                  struct episode *episode);

struct wake_arrow {
    uint64_t wake_ns;
    uint32_t from_row;
    uint32_t to_row;
};

/* The wakes by threads that are listed, of those in `count` rows from `first`. NULL if there are
 * too many to tell apart. */
GArray *episode_find_wakes(const struct lanes *lanes, const struct lane_list *list, uint32_t first,
                           uint32_t count, struct lane_window window);
