#include "analysis/idle_threads.h"

/* A helper that waits for this much of its life, not for locks, and costs no more than that, is
 * idle. */
#define IDLE_LIFE_SHARE 0.9
#define FREE_SHARE 0.001

uint64_t *idle_threads_find(const struct account *account)
{
    const struct profile *profile = account->profile;
    uint64_t *wait_ns = g_new0(uint64_t, profile->threads->len);
    g_autofree double *lost_ns = g_new0(double, profile->threads->len);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        uint32_t id = profile_usage(profile, wait->usage)->thread->id;
        wait_ns[id] += wait->object->is_lock ? 0 : wait->wait_ns;
        lost_ns[id] += account->wait_costs[i].lost_ns;
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        if (account->workers.members[id].is_worker ||
            lost_ns[id] > FREE_SHARE * account_usable_ns(account) ||
            (double)wait_ns[id] <= IDLE_LIFE_SHARE * (double)(thread->ended_ns - thread->born_ns))
            wait_ns[id] = 0;
    }
    return wait_ns;
}
