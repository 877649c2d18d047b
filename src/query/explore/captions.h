/* The words on a lane: what a thread waits for or runs, and which thread a CPU runs. */
#pragma once

#include "query/explore/lanes.h"

struct caption {
    uint64_t begin_ns;
    uint64_t end_ns;
    enum span_kind kind;
    const char *text;
};

/* Those with room for a few letters. A group's lane has none. */
GArray *captions_find(const struct lanes *lanes, const struct lane *lane,
                      struct lane_window window);
