/* Looks for the other users of a hot cache line, which samples miss if they never stall. It watches
 * half of one line at a time, for a moment, in the threads that are busy. */
#pragma once

#include "collect/watchpoints.h"
#include "ingest/ingest.h"

enum {
    WATCHED_THREAD_LIMIT = 4
};

/* A zeroed one is idle. */
struct watcher {
    uint64_t due_ns; /* when the present watch is over, or 0 */
    bool has_tried;
    uint64_t hit_ns;   /* 0 where there are no watchpoints */
    uint64_t spent_ns; /* by the recorder and the program together */
    uint32_t turn;

    bool sees_reads;
    bool is_second_half;
    size_t count;
    struct watched_thread {
        uint32_t key;
        uint64_t line; /* in its own process */
        struct watchpoints watchpoints;
    } threads[WATCHED_THREAD_LIMIT];
};

/* Call it after each drain, and by `due_ns`. */
void watcher_advance(struct watcher *watcher, struct ingest *ingest);
void watcher_deinit(struct watcher *watcher);
