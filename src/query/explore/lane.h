/* A lane of the timeline: some tracks, summed for each pixel.
 *
 * A lane with many spans also keeps their running sums at evenly spaced times, so a picture of it
 * costs about as much as it is wide, at any zoom. A lane is for one thread at a time. */
#pragma once

#include "analysis/timeline.h"

enum lane_sort {
    LANE_ALL,      /* how many of the CPUs the threads use */
    LANE_CRITICAL, /* the state of whichever thread is on the critical path */
    LANE_CPUS,
    LANE_CPU,
    LANE_POOL,
    LANE_THREAD,
};

enum {
    /* A pixel has a height for each kind of span, then the share of it on the critical path. */
    CHANNEL_CRITICAL = SPAN_KIND_LIMIT,
    CHANNEL_LIMIT,
    FULL_HEIGHT = UINT8_MAX,
};

#define UNKNOWN_NS UINT64_MAX

struct lane {
    enum lane_sort sort;
    uint32_t number; /* of its CPU, pool or thread */
    char *label;
    /* By the threads' clocks, which leave out what a hypervisor stole from their spans. For a CPU
     * under a filter it is UNKNOWN_NS. */
    uint64_t cpu_ns;
    uint32_t capacity; /* running threads that fill it */
    GPtrArray *tracks;
    size_t span_count;
    const bool *keeps_thread; /* for the tracks of CPUs */

    uint64_t end_ns;        /* of the recording */
    struct lane_sums *bins; /* made when first needed */
};

/* Takes over `label`. */
void lane_init(struct lane *lane, enum lane_sort sort, uint32_t number, char *label,
               uint64_t end_ns);
void lane_deinit(struct lane *lane);
void lane_add_track(struct lane *lane, const struct track *track);

struct lane_window {
    uint64_t from_ns;
    uint64_t to_ns;
    uint32_t width; /* in pixels */
};

/* Writes CHANNEL_LIMIT bytes for each pixel. Time too short to round to 1 is rounded up. */
void lane_draw(struct lane *lane, struct lane_window window, uint8_t *pixels);
/* The same, but sooner for a lane that is not likely to be drawn again. */
void lane_draw_once(const struct lane *lane, struct lane_window window, uint8_t *pixels);
