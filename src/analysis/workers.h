/* Which threads do the program's real work, and which of them share it. */
#pragma once

#include "model/profile.h"

/* The threads of like pools, in any process. */
struct team {
    uint32_t id;             /* its index */
    const struct pool *pool; /* one of them */
    uint32_t size;           /* the most workers that it had at once */
    uint32_t worker_count;
    uint64_t cpu_ns;
    bool is_pipeline; /* its threads feed one another through pipes, so they are no peers */
    bool has_guests;  /* other threads run its routine too, as OpenMP's main thread does */
};

struct member {
    uint32_t team;
    bool is_worker;
    bool wakes_others; /* other than by ending */
    uint64_t cpu_ns;
    uint64_t ready_ns;
    uint64_t waste_ns; /* spin and overhead */
    uint64_t locked_out_ns;
    uint64_t wait_count;
};

struct workers {
    GArray *teams;
    struct member *members;    /* by thread id */
    uint32_t count;            /* that work at once; at least 2 if there is a second thread */
    uint32_t thread_count;     /* that were alive in the time that counts */
    uint32_t saturated_thread; /* one that does useful work nearly all the time, or 0 */
    uint64_t most_work_ns;     /* the most useful work that any one thread does */
    bool *is_team_code;        /* by sample: it is in work that several threads share */
};

void workers_init(struct workers *workers, const struct profile *profile);
void workers_deinit(struct workers *workers);

static inline struct team *workers_team(const struct workers *workers, uint32_t id)
{
    return &g_array_index(workers->teams, struct team, id);
}
