/* Runs the recorded dependencies again, without some of the waits and CPU time.
 *
 * Each thread has a clock of its own, which its work moves on and a wake moves up to the waker's.
 * That is the run on endless CPUs. It leaves a record of how much work there is at each moment, and
 * on fewer CPUs each moment is stretched until its work fits. */
#pragma once

#include "analysis/account.h"

enum {
    /* Work is evened out within one, so a phase shorter than this part of the run is not seen. */
    MOMENT_COUNT = 1 << 14
};

struct scenario {
    bool *drops_object; /* by object id: waiting for it, and handling it, take no time */
    bool evens_out_teams;
    /* By thread id: the part of its CPU time that is under one lock. May be NULL. */
    const double *locked_shares;
};

struct moment {
    double work; /* these two are in CPUs */
    double locked_work;
};

struct replay {
    double moment_ns;
    double length_ns;
    double work_ns;                          /* of all the moments */
    struct moment moments[MOMENT_COUNT + 1]; /* the last takes what comes too late */
};

/* What holds a replay up, as times that add up to its length on that many CPUs. */
struct limits {
    double cpus_ns;
    double lock_ns;
    double threads_ns; /* nearly all the workers are busy, and there are CPUs to spare */
    double waiting_ns; /* they are not */
};

/* Free it with g_free. NULL if the steps cannot be read. */
struct replay *replay_run(const struct account *account, const struct scenario *scenario);
struct limits replay_limits(const struct replay *replay, const struct account *account,
                            double cpus);

static inline double limits_total_ns(struct limits limits)
{
    return limits.cpus_ns + limits.lock_ns + limits.threads_ns + limits.waiting_ns;
}
