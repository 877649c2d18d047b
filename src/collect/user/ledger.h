/* Makes up a thread's states between two polls from the kernel's totals of its time.
 *
 * What a window gets too much or too little is made good in the next, so the totals stay exact.
 * Runs whose place in the window is unknown are laid end to end, round and round. So no more
 * threads run at once than on average, and those that take turns do not overlap. */
#pragma once

#include "collect/user/thread_files.h"

struct reading {
    struct thread_clocks clocks;
    uint64_t block_count;
    bool is_runnable;
};

struct ledger {
    struct reading last;
    enum thread_state state; /* at the end of the last window */
    uint64_t run_ns;         /* these three are what the windows so far add up to */
    uint64_t ready_ns;
    uint64_t block_count;
    uint64_t last_run_ns; /* these two are of the last window */
    uint64_t last_wait_ns;
    uint64_t ran_ns; /* the end of the last in which its clocks moved */
};

struct window {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t tick_ns;
    uint64_t lag_ns;      /* how far the clock of a runnable thread that has run may be behind */
    bool is_crowded;      /* with more threads than CPUs, so all runs are laid end to end */
    uint64_t next_run_ns; /* from its beginning */
};

static inline uint64_t window_length_ns(const struct window *window)
{
    return MAX(window->end_ns - window->begin_ns, 1);
}

struct phase {
    uint64_t begin_ns;
    enum thread_state state;
};

enum {
    PHASE_LIMIT = 5
};

/* Whether its clock has done what it cannot in `passed_ns`. A thread that runs a new program takes
 * the first thread's id, and brings its own clocks. */
bool ledger_has_jumped(const struct ledger *ledger, const struct reading *reading,
                       uint64_t passed_ns);
/* Counts from these totals on. */
void ledger_rebase(struct ledger *ledger, const struct reading *reading);

/* Whether it is blocked, and all its time has been given out. */
bool ledger_is_settled(const struct ledger *ledger);

/* Whether it may be on a CPU, where its clock is behind by up to a tick. */
bool ledger_may_lag(const struct ledger *ledger, const struct reading *reading,
                    const struct window *window);

/* Fills `phases`, the first of which begins with the window, and returns their number. The last may
 * be empty. With `must_run`, one of them is a run. */
size_t ledger_lay_out(struct ledger *ledger, const struct reading *reading, bool must_run,
                      struct window *window, struct phase *phases);
