/* Where the core time went: the result of going through a profile's steps once. */
#pragma once

#include "analysis/cause.h"
#include "analysis/workers.h"

/* By the share of the CPUs that are busy: none, up to 50%, up to 85%, and more. */
enum busy_class {
    BUSY_IDLE,
    BUSY_POOR,
    BUSY_OK,
    BUSY_IDEAL,
    BUSY_CLASS_LIMIT,
};

enum {
    WASTE_CAUSE_COUNT = CAUSE_MEMORY_STALL - CAUSE_SPIN + 1 /* those that a running thread can be */
};

/* Time is added up in fractions of nanoseconds, since idle CPUs are shared out. */
struct charge {
    enum cause cause;
    const struct object *object; /* either of these may be NULL */
    const struct team *team;
    double lost_ns;
    double handover_ns; /* the part in which a woken thread was behind another of the program's */
};

/* Lost time by the code that is to blame for it. Some, such as preemption, has none. */
struct debt {
    enum cause cause;
    uint32_t sample; /* one of these two is an index plus one, and the other 0 */
    uint32_t wait;
    double lost_ns;
};

struct sample_cost {
    double class_ns[BUSY_CLASS_LIMIT];
    double elapsed_ns; /* its CPU time, divided among the threads that ran at the same time */
    double critical_ns;
    double lost_ns[2]; /* that others idled or spun while it ran: as serial, and as imbalance */
    double wasted_ns[WASTE_CAUSE_COUNT]; /* what it was itself charged to, from CAUSE_SPIN on */
    double held_ns;                      /* in which it had `held_lock` while others waited */
    const struct object *held_lock;
};

struct wait_cost {
    double lost_ns;
    double critical_ns;
};

struct stall_cost {
    const struct spot *spot; /* that it is charged to, or NULL */
    double lost_ns;
};

struct spot_verdict {
    enum cause cause; /* CAUSE_EFFECTIVE for memory that is only busy */
    bool is_mixed;    /* of false and true sharing */
};

/* What the holder of a lock did while others waited for it. */
struct hold {
    const struct object *lock;
    uint32_t stack;        /* STACK_NONE when it was ready but had no CPU */
    uint32_t unlock_stack; /* or that of a thread spinning for it; STACK_NONE if unknown */
    double held_ns;
};

struct busy_level {
    uint64_t time_ns;
    uint64_t uncertain_ns;      /* more time, in which further threads may have been running */
    uint64_t oversubscribed_ns; /* in which more threads could run than there are CPUs */
};

struct account {
    const struct profile *profile;
    struct workers workers;
    uint32_t cpus;
    uint32_t usable_cpus; /* no more than there are workers */
    uint64_t elapsed_ns;
    double outside_share; /* of the core time that it did not use, what other programs did */

    double core_ns[CAUSE_LIMIT];
    double stolen_ns;          /* of the cause `preempted`: by a hypervisor */
    double spin_in_the_way_ns; /* of the cause `spin`: while a worker had no CPU */
    GArray *charges;
    GArray *debts;
    GArray *holds;
    struct sample_cost *sample_costs;
    struct wait_cost *wait_costs;
    struct stall_cost *stall_costs; /* by the sums of accesses */
    struct spot_verdict *spot_verdicts;
    struct busy_level *busy_levels; /* from 0 to `cpus` */

    uint64_t critical_ns[THREAD_BLOCKED + 1]; /* the critical path, by enum thread_state */
    uint64_t *thread_critical_ns;             /* by thread id */
};

/* Is shown each step, from the last to the first, with the thread that is on the critical path
 * just before it. */
struct step_observer {
    void (*on_step)(void *context, const struct step *step, uint64_t time_ns,
                    uint32_t critical_thread);
    void *context;
};

/* Fails when the recording cannot tell, and says why. Either way, deinit it. `observer` may be
 * NULL. */
bool account_init(struct account *account, const struct profile *profile,
                  const struct step_observer *observer, GError **error);
void account_deinit(struct account *account);

enum busy_class account_busy_class(const struct account *account, uint32_t busy_cpus);

static inline const struct charge *account_charge(const struct account *account, uint32_t index)
{
    return &g_array_index(account->charges, struct charge, index);
}

/* Core time, less what is `unused`. */
static inline double account_usable_ns(const struct account *account)
{
    return (double)account->cpus * (double)account->elapsed_ns - account->core_ns[CAUSE_UNUSED];
}
