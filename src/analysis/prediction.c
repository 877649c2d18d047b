#include "analysis/prediction.h"

#include "analysis/replay.h"
#include "model/ballot.h"

/* With more of the core time than this, unknown time could hide anything, and the pace is set by
 * requests from outside. */
#define DOUBTFUL_UNKNOWN_SHARE 0.1
#define DOUBTFUL_NO_WORK_SHARE 0.25
/* A lock with this much of the core time is already the limit, and its waits are real. */
#define SATURATED_SHARE 0.1
/* Code that had a lock in this share of its samples is taken to have it always: the rest of the
 * time nobody was waiting, so the recording does not show it. */
#define HELD_SHARE 0.03
/* An access from the cache takes about a nanosecond, and one that misses a hundred. */
#define LEAST_UNSTALLED_SHARE 0.01

static bool can_tell(const struct account *account)
{
    double usable_ns = account_usable_ns(account);
    return account->core_ns[CAUSE_UNKNOWN] < DOUBTFUL_UNKNOWN_SHARE * usable_ns &&
           account->core_ns[CAUSE_NO_WORK] < DOUBTFUL_NO_WORK_SHARE * usable_ns;
}

static double withheld_ns(const struct account *account)
{
    return account->core_ns[CAUSE_PREEMPTED] + account->core_ns[CAUSE_THROTTLED];
}

/* The CPUs that it could have had if it had always wanted them. */
static double available_cpus(const struct account *account)
{
    double cpus = account->cpus - withheld_ns(account) / (double)account->elapsed_ns;
    uint32_t quota = account->profile->load.quota_millicpus;
    return MAX(quota ? MIN(cpus, quota / 1000.0) : cpus, 0.001);
}

static double replay_ns(const struct account *account, const struct scenario *scenario)
{
    g_autofree struct replay *replay = replay_run(account, scenario);
    return replay ? limits_total_ns(replay_limits(replay, account, available_cpus(account))) : 0;
}

double predict_without_objects(struct predictor *predictor, enum cause cause, bool *is_member)
{
    const struct account *account = predictor->account;
    if (!can_tell(account))
        return 0;
    if (predictor->baseline_ns == 0) {
        g_autofree bool *none = g_new0(bool, account->profile->objects->len + 1);
        predictor->baseline_ns = replay_ns(account, &(struct scenario){none});
    }
    /* A replay has a perfect scheduler, so what the real one cost is taken to stay in proportion.
     * But where it kept a woken waiter from an idle CPU, that goes with the wait. */
    double before_ns = predictor->baseline_ns;
    double handover_ns = 0;
    for (uint32_t i = 0; i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        handover_ns += charge->object && is_member[charge->object->id] ? charge->handover_ns : 0;
    }
    before_ns = MAX(before_ns, MIN(before_ns + handover_ns / account->usable_cpus,
                                   (double)account->elapsed_ns));
    double after_ns = replay_ns(account, &(struct scenario){is_member, cause == CAUSE_LOCK});
    return after_ns > 0 ? MAX(before_ns / after_ns, 1) : 0;
}

double predict_without_cause(const struct account *account, enum cause cause, double lost_ns)
{
    bool is_withheld = cause == CAUSE_PREEMPTED || cause == CAUSE_THROTTLED;
    double before_ns = account_usable_ns(account) - (is_withheld ? 0 : withheld_ns(account));
    /* A spinner that blocked instead would wait as long. Only those that it keeps out would gain.
     */
    double after_ns = before_ns - (cause == CAUSE_SPIN ? account->spin_in_the_way_ns : lost_ns);
    /* Less overhead moves no work from one thread to another. */
    if (cause == CAUSE_OVERHEAD || cause == CAUSE_OVERSUBSCRIPTION)
        after_ns = CLAMP((double)(account->workers.most_work_ns * account->usable_cpus), after_ns,
                         before_ns);
    return can_tell(account) && after_ns > 0 ? before_ns / after_ns : 0;
}

double predict_without_stalls(const struct account *account, double lost_ns, double critical_ns)
{
    double before_ns = account_usable_ns(account) - withheld_ns(account);
    double path_ns = (double)(account->elapsed_ns - account->critical_ns[THREAD_READY]);
    double share = MAX(lost_ns / MAX(before_ns, 1), critical_ns / MAX(path_ns, 1));
    return can_tell(account) ? 1 / MAX(1 - share, LEAST_UNSTALLED_SHARE) : 0;
}

/* Samples on one line, reached by one path, are under the same locks. */
static uint32_t context_of(const struct code *code, uint32_t stack, struct pair_map *contexts)
{
    const struct location *location = code_location(code, code_stack(code, stack)->location);
    if (stack < STACK_FIRST_ID)
        return pair_map_number(contexts, stack, UINT64_MAX);
    const struct frame *frame = code_frame(code, location->first_frame + location->frame_count - 1);
    return pair_map_number(contexts, code_stack(code, stack)->caller,
                           (uint64_t)frame->function->id << 32 | frame->line);
}

/* For each sample, the lock that its code runs under, or NULL. */
static const struct object **find_guards(const struct account *account)
{
    const struct profile *profile = account->profile;
    struct pair_map contexts = {0};
    struct ballot locks = {0};
    g_autofree double *cpu_ns = g_new0(double, profile->samples->len + 2);
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample_cost *cost = &account->sample_costs[i];
        uint32_t context = context_of(&profile->code, profile_sample(profile, i)->stack, &contexts);
        cpu_ns[context] += (double)profile_sample(profile, i)->cpu_ns;
        if (cost->held_lock)
            ballot_vote(&locks, context, cost->held_lock->id, (uint64_t)cost->held_ns,
                        cost->held_lock);
    }
    const struct object **guards = g_new0(const struct object *, profile->samples->len + 1);
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        uint32_t context = context_of(&profile->code, profile_sample(profile, i)->stack, &contexts);
        const struct object *lock = ballot_winner(&locks, context);
        if (lock && (double)ballot_winning_weight(&locks, context) >= HELD_SHARE * cpu_ns[context])
            guards[i] = lock;
    }
    pair_map_deinit(&contexts);
    ballot_deinit(&locks);
    return guards;
}

/* Sets the forecast's lock to the one with the most work under it, and returns each thread's share.
 */
static double *find_locked_shares(const struct account *account, struct forecast *forecast)
{
    const struct profile *profile = account->profile;
    g_autofree const struct object **guards = find_guards(account);
    struct ballot locks = {0};
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        if (guards[i])
            ballot_vote(&locks, 0, guards[i]->id, profile_sample(profile, i)->cpu_ns, guards[i]);
    }
    forecast->lock = ballot_winner(&locks, 0);
    ballot_deinit(&locks);

    double *shares = g_new0(double, profile->threads->len);
    for (uint32_t i = 0; forecast->lock && i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        uint32_t thread = profile_usage(profile, sample->usage)->thread->id;
        if (guards[i] != forecast->lock)
            continue;
        shares[thread] +=
            (double)sample->cpu_ns / (double)MAX(account->workers.members[thread].cpu_ns, 1);
        forecast->locked_share +=
            (double)sample->cpu_ns / MAX(account->core_ns[CAUSE_EFFECTIVE], 1);
    }
    return shares;
}

/* Who waited for whom at a lock depended on who had a CPU. So unless the lock was the limit
 * already, its waits give way to the rule that only one thread at a time works under it. */
static bool *find_unsaturated_locks(const struct account *account)
{
    const struct profile *profile = account->profile;
    bool *drops = g_new0(bool, profile->objects->len + 1);
    for (uint32_t id = 1; id <= profile->objects->len; id++)
        drops[id] = profile_object(profile, id)->is_lock;
    for (uint32_t i = 0; i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        if (charge->cause == CAUSE_LOCK &&
            charge->lost_ns >= SATURATED_SHARE * account_usable_ns(account))
            drops[charge->object->id] = false;
    }
    return drops;
}

static void name_limit(struct forecast *forecast, const struct account *account,
                       struct limits limits)
{
    static const enum cause waits[] = {CAUSE_LOCK, CAUSE_IMBALANCE, CAUSE_IO, CAUSE_SLEEP};
    double largest_ns =
        MAX(MAX(limits.cpus_ns, limits.threads_ns), MAX(limits.lock_ns, limits.waiting_ns));
    forecast->cause = largest_ns == limits.lock_ns      ? CAUSE_LOCK
                      : largest_ns == limits.waiting_ns ? CAUSE_SERIAL
                                                        : CAUSE_EFFECTIVE;
    for (size_t i = 0; largest_ns == limits.waiting_ns && i < G_N_ELEMENTS(waits); i++)
        forecast->cause = account->core_ns[waits[i]] > account->core_ns[forecast->cause]
                              ? waits[i]
                              : forecast->cause;
    forecast->limit = forecast->cause != CAUSE_EFFECTIVE ? cause_infos[forecast->cause].name
                      : largest_ns == limits.cpus_ns     ? "cpus"
                                                         : "threads";
}

struct forecast predict_on_cpus(const struct account *account, uint32_t cpus)
{
    struct forecast forecast = {cpus};
    g_autofree double *shares = find_locked_shares(account, &forecast);
    g_autofree bool *drops = find_unsaturated_locks(account);
    g_autofree struct replay *replay =
        replay_run(account, &(struct scenario){drops, false, shares});
    if (!replay || !can_tell(account))
        return forecast;
    double before_ns = limits_total_ns(replay_limits(replay, account, available_cpus(account)));
    struct limits limits = replay_limits(replay, account, cpus);
    forecast.elapsed_ns = (double)account->elapsed_ns * limits_total_ns(limits) / MAX(before_ns, 1);
    /* A replay that is slower than the run must not scale the work itself down. */
    forecast.elapsed_ns = MAX(forecast.elapsed_ns, replay->work_ns / cpus);
    name_limit(&forecast, account, limits);
    return forecast;
}
