#include "analysis/stalls.h"

#include "analysis/blame.h"

/* Leaps at random through 8 MB are far 56% of the time, and those through 4 MB 25%. Two in three
 * turn back, while a walk that is only fast hardly ever does. */
#define LEAST_FAR_SHARE 0.5
#define LEAST_TURN_SHARE 0.4

enum {
    /* With fewer, the shares above are chance. */
    LEAST_LEAPS = 20
};

static bool misses_caches(const struct spot *range)
{
    return !range->is_sequential && range->leap_count >= LEAST_LEAPS &&
           2 * range->cold_count >= range->stall_count &&
           (double)range->far_count >= LEAST_FAR_SHARE * (double)range->leap_count &&
           (double)range->turn_count >= LEAST_TURN_SHARE * (double)range->leap_count;
}

static double charge_sum(struct scene *scene, const struct access_sum *sum, struct stall_cost *cost)
{
    const struct profile *profile = scene->profile;
    struct spot_verdict *verdicts = scene->account->spot_verdicts;
    const struct spot *line = accesses_line(&profile->accesses, sum);
    bool is_work = profile_sample(profile, sum->sample - 1)->activity == ACTIVITY_WORK;
    if (line && verdicts[line->id].cause != CAUSE_EFFECTIVE) {
        cost->spot = line;
    } else if (is_work && misses_caches(sum->range)) {
        verdicts[sum->range->id].cause = CAUSE_MEMORY_STALL;
        *cost = (struct stall_cost){sum->range, (double)sum->stall_ns};
    } else {
        if (!is_work && cost->lost_ns > 0)
            blame_sample(scene, CAUSE_OVERHEAD, sum->sample - 1, cost->lost_ns);
        cost->lost_ns = 0;
    }
    if (cost->lost_ns > 0 && verdicts[cost->spot->id].cause == CAUSE_LOCK)
        blame_object(scene, CAUSE_LOCK, cost->spot->lock, cost->lost_ns);
    else if (cost->lost_ns > 0)
        blame_sample(scene, verdicts[cost->spot->id].cause, sum->sample - 1, cost->lost_ns);
    return is_work ? cost->lost_ns : 0;
}

double stalls_charge(struct scene *scene)
{
    const struct accesses *accesses = &scene->profile->accesses;
    double lost_ns = 0;
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        if (accesses_sum(accesses, i)->sample)
            lost_ns +=
                charge_sum(scene, accesses_sum(accesses, i), &scene->account->stall_costs[i]);
    }
    return lost_ns;
}
