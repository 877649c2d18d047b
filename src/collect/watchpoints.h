/* Hardware watchpoints on a few words, for one thread. Each switches itself off after a few hits,
 * and all end with the recorder, so the program never pays more than that. */
#pragma once

#include "collect/perf_rings.h"
#include "symbols/unwind/unwinder.h"

enum {
    WATCH_HIT_COUNT = 16,
    WATCHPOINT_COUNT = 4, /* that x86-64 has, and the least that arm64 does in practice */
};

struct watchpoints {
    uint64_t address; /* of the first word */
    int fds[WATCHPOINT_COUNT];
    struct perf_ring ring;
    uint64_t setup_ns; /* in which the thread was interrupted for each of them */
};

/* What one hit costs a thread, measured on the calling one. 0 if there are no watchpoints. */
uint64_t watchpoints_time_hit(void);

/* Watches WATCHPOINT_COUNT words from `address` on. Either way, deinit it. */
bool watchpoints_init(struct watchpoints *watchpoints, pid_t tid, uint64_t address,
                      bool sees_reads);
void watchpoints_deinit(struct watchpoints *watchpoints);

struct watch_outcome {
    uint64_t word;
    /* The thread's own CPU time from one use to the next, or 0 if there were only a few. */
    uint64_t interval_ns;
    uint32_t cpu; /* these two are of the last use */
    struct stack_copy copy;
};

/* Tells of each word, unless the thread hardly ran. `hit_ns` is from watchpoints_time_hit. */
void watchpoints_collect(const struct watchpoints *watchpoints, uint64_t hit_ns,
                         void (*on_outcome)(void *context, const struct watch_outcome *outcome),
                         void *context);
