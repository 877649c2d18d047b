/* What every thread is doing at one instant, as the steps are gone through from the last to the
 * first. In that direction a wait is met at its end, where it is known who ends it. */
#pragma once

#include "analysis/account.h"

/* Each live thread is in at most one. */
enum group {
    GROUP_NONE,
    GROUP_RUNNING,
    GROUP_READY,
    GROUP_LOCKED_OUT, /* the last three hold only workers */
    GROUP_WAITING,
    GROUP_UNKNOWN,
    GROUP_LIMIT,
};

struct actor {
    struct step step; /* that ends what it is doing */
    uint64_t until_ns;
    uint32_t place;  /* in its group */
    uint32_t sample; /* its nearest, plus one */
    uint32_t team;
    uint32_t process;
    uint32_t held_lock; /* an object's id, or 0 */
    uint8_t group;
    bool is_alive;
    bool is_worker;
    bool spins; /* in its nearest sample */
};

struct crowd {
    uint32_t *threads;
    uint32_t count;
    uint32_t turn; /* so that each is picked as often */
};

struct scene {
    struct account *account;
    const struct profile *profile;
    uint64_t now_ns;
    struct actor *actors; /* by thread id */
    struct crowd groups[GROUP_LIMIT];
    uint32_t live_workers;
    uint32_t latest_thread;
    uint32_t stalled_thread;    /* the latest worker to be met in a wait that no thread ends */
    uint32_t spinner_count;     /* of the running threads */
    uint32_t *working_by_team;  /* workers that are ready, or run and do not spin */
    uint32_t *ready_by_process; /* workers */
    uint32_t *lock_of_wait;     /* the object's id, or 0 if it is no lock */
    uint32_t *holder_of_lock;   /* by object id: the thread that releases it next, or 0 */
    bool *is_for_waker;         /* by wait: as blame_follows_waker says of one that a thread ends */
    struct pair_map charge_indexes;
    struct pair_map debt_indexes;
    GRand *dice; /* seeded, so that a report is the same every time */
};

static inline uint32_t crowd_next(struct crowd *crowd)
{
    crowd->turn = crowd->turn + 1 < crowd->count ? crowd->turn + 1 : 0;
    return crowd->threads[crowd->turn];
}

/* The lock that it waits for, or 0. */
static inline uint32_t actor_awaited_lock(const struct scene *scene, const struct actor *actor)
{
    return actor->is_alive && actor->step.kind == STEP_WAITED
               ? scene->lock_of_wait[actor->step.detail]
               : 0;
}
