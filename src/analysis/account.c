/* Goes through the steps from the last to the first.
 *
 * How many CPUs are lost to ready threads, to locks and to other waits is added up exactly. Whose
 * fault each is takes a walk along a chain of waits, so that is asked only once for every small
 * quantum of lost time, of the waiting threads in turn. */
#include "analysis/account.h"

#include "analysis/blame.h"
#include "analysis/contention.h"
#include "analysis/holders.h"
#include "analysis/stalls.h"
#include "base/error.h"

/* This many questions put each cause's share within a few tenths of a percent. */
#define QUANTA_IN_CORE_TIME 32768
#define POOR_SHARE 0.5
#define OK_SHARE 0.85

/* Where the idle CPUs go at present, in the order of their claims. */
struct shortfall {
    uint32_t unknown;
    uint32_t ready;
    uint32_t locked_out;
    uint32_t waiting;
};

struct sweep {
    struct scene scene;
    struct holders *holders;
    struct contention *contention;
    const struct step_observer *observer;
    uint64_t quantum_ns;
    uint64_t owed_ns[GROUP_LIMIT];
    uint64_t unknown_ns;
    uint32_t critical_thread;
    double wasted_ns; /* spin, overhead and stalls */
};

enum busy_class account_busy_class(const struct account *account, uint32_t busy_cpus)
{
    double share = (double)busy_cpus / account->cpus;
    return busy_cpus == 0        ? BUSY_IDLE
           : share <= POOR_SHARE ? BUSY_POOR
           : share <= OK_SHARE   ? BUSY_OK
                                 : BUSY_IDEAL;
}

static inline uint32_t take(uint32_t *idle, uint32_t claims)
{
    uint32_t taken = MIN(*idle, claims);
    *idle -= taken;
    return taken;
}

static inline struct shortfall find_shortfall(const struct scene *scene)
{
    const struct crowd *groups = scene->groups;
    uint32_t usable = scene->account->usable_cpus;
    uint32_t idle = usable - MIN(usable, groups[GROUP_RUNNING].count);
    struct shortfall shortfall;
    shortfall.unknown = take(&idle, groups[GROUP_UNKNOWN].count);
    shortfall.ready = take(&idle, groups[GROUP_READY].count);
    shortfall.locked_out = take(&idle, groups[GROUP_LOCKED_OUT].count);
    shortfall.waiting = idle;
    return shortfall;
}

static void pay(struct sweep *sweep, enum group group)
{
    struct scene *scene = &sweep->scene;
    struct crowd *crowd = &scene->groups[group];
    uint32_t wanted = scene->account->workers.count;
    uint32_t absent = group == GROUP_WAITING ? wanted - MIN(wanted, scene->live_workers) : 0;
    uint64_t claimants = MAX(crowd->count + absent, 1);
    uint64_t quanta = sweep->owed_ns[group] / sweep->quantum_ns;
    uint64_t shares = MIN(quanta, claimants);
    double share_ns = (double)(quanta * sweep->quantum_ns) / (double)shares;
    sweep->owed_ns[group] %= sweep->quantum_ns;
    uint64_t first = g_rand_int(scene->dice);
    for (uint64_t i = 0; i < shares; i++) {
        uint64_t place = (first + i) % claimants;
        blame_idle_cpu(scene, place < crowd->count ? crowd->threads[place] : 0, share_ns);
    }
}

static inline void owe(struct sweep *sweep, enum group group, uint64_t lost_ns)
{
    sweep->owed_ns[group] += lost_ns;
    if (G_UNLIKELY(sweep->owed_ns[group] >= sweep->quantum_ns))
        pay(sweep, group);
}

/* The path goes from a woken thread to its waker, so it ends at the last thread to run. It would
 * stay for ever on one that only naps until it is told to end, so from there it moves on. */
static inline void pass_on_critical_path(struct sweep *sweep, uint64_t passed_ns)
{
    struct scene *scene = &sweep->scene;
    struct account *account = scene->account;
    const struct actor *actor = &scene->actors[sweep->critical_thread];
    if (G_UNLIKELY(!actor->is_alive ||
                   (!actor->is_worker && actor->step.kind == STEP_WAITED &&
                    !account->workers.members[sweep->critical_thread].wakes_others))) {
        sweep->critical_thread = blame_critical_thread(scene);
        actor = &scene->actors[sweep->critical_thread];
    }
    enum step_kind kind = actor->is_alive ? actor->step.kind : STEP_UNKNOWN;
    account->critical_ns[kind] += passed_ns;
    account->thread_critical_ns[sweep->critical_thread] += passed_ns;
    if (kind == STEP_WAITED)
        account->wait_costs[actor->step.detail].critical_ns += (double)passed_ns;
}

static inline void pass_time(struct sweep *sweep, uint64_t passed_ns)
{
    struct scene *scene = &sweep->scene;
    struct account *account = scene->account;
    struct shortfall shortfall = find_shortfall(scene);
    uint32_t running = scene->groups[GROUP_RUNNING].count;
    struct busy_level *level = &account->busy_levels[MIN(running, account->cpus)];
    if (shortfall.unknown) {
        sweep->unknown_ns += shortfall.unknown * passed_ns;
        level->uncertain_ns += passed_ns;
    } else {
        level->time_ns += passed_ns;
    }
    if (running + scene->groups[GROUP_READY].count > account->cpus)
        level->oversubscribed_ns += passed_ns;
    owe(sweep, GROUP_READY, shortfall.ready * passed_ns);
    owe(sweep, GROUP_LOCKED_OUT, shortfall.locked_out * passed_ns);
    owe(sweep, GROUP_WAITING, shortfall.waiting * passed_ns);
    pass_on_critical_path(sweep, passed_ns);
    scene->now_ns -= passed_ns;
}

/* Adds the thread to its group and counts if `difference` is 1, and takes it out if that is -1. */
static inline void count_actor(struct scene *scene, uint32_t thread, int difference)
{
    struct actor *actor = &scene->actors[thread];
    struct crowd *crowd = &scene->groups[actor->group];
    if (difference > 0) {
        actor->place = crowd->count++;
        crowd->threads[actor->place] = thread;
    } else {
        uint32_t last = crowd->threads[--crowd->count];
        crowd->threads[actor->place] = last;
        scene->actors[last].place = actor->place;
    }
    bool spins = actor->group == GROUP_RUNNING && actor->spins;
    scene->spinner_count += spins ? difference : 0;
    if (!actor->is_worker)
        return;
    scene->live_workers += difference;
    if ((actor->group == GROUP_RUNNING && !spins) || actor->group == GROUP_READY)
        scene->working_by_team[actor->team] += difference;
    if (actor->group == GROUP_READY)
        scene->ready_by_process[actor->process] += difference;
}

static inline void end_state(struct sweep *sweep, uint32_t thread)
{
    struct scene *scene = &sweep->scene;
    struct actor *actor = &scene->actors[thread];
    if (!actor->is_alive)
        return;
    uint32_t lock = actor_awaited_lock(scene, actor);
    if (actor->held_lock)
        holders_meet_pause(sweep->holders, actor);
    if (lock)
        holders_meet_block(sweep->holders, lock);
    count_actor(scene, thread, -1);
    actor->is_alive = false;
}

static inline void begin_state(struct sweep *sweep, const struct step *step)
{
    static const uint8_t groups[] = {[STEP_UNKNOWN] = GROUP_UNKNOWN,
                                     [STEP_RAN] = GROUP_RUNNING,
                                     [STEP_READY] = GROUP_READY,
                                     [STEP_WAITED] = GROUP_WAITING};
    struct scene *scene = &sweep->scene;
    struct actor *actor = &scene->actors[step->thread];
    actor->step = *step;
    actor->until_ns = scene->now_ns;
    actor->is_alive = true;
    uint32_t lock = actor_awaited_lock(scene, actor);
    actor->group = lock ? GROUP_LOCKED_OUT : groups[step->kind];
    if (!actor->is_worker && actor->group > GROUP_READY)
        actor->group = GROUP_NONE;
    count_actor(scene, step->thread, 1);
    scene->latest_thread = step->thread;
    if (!step->other && actor->group == GROUP_WAITING)
        scene->stalled_thread = step->thread;
    if (lock)
        holders_meet_wake(sweep->holders, lock, step);
}

/* Those that work now are why the others idle or spin. */
static double lost_for_each_worker(const struct scene *scene)
{
    uint32_t working = scene->groups[GROUP_RUNNING].count - scene->spinner_count;
    return (double)(find_shortfall(scene).waiting + scene->spinner_count) / MAX(working, 1);
}

static void set_spinning(struct scene *scene, uint32_t thread, bool spins)
{
    struct actor *actor = &scene->actors[thread];
    bool recounts = actor->is_alive && actor->spins != spins;
    if (recounts)
        count_actor(scene, thread, -1);
    actor->spins = spins;
    if (recounts)
        count_actor(scene, thread, 1);
}

static void meet_sample(struct sweep *sweep, const struct step *step)
{
    struct scene *scene = &sweep->scene;
    struct account *account = scene->account;
    struct actor *actor = &scene->actors[step->thread];
    const struct sample *sample = profile_sample(scene->profile, step->detail);
    struct sample_cost *cost = &account->sample_costs[step->detail];
    double cpu_ns = step->other * sample_scale(sample);
    uint32_t running = CLAMP(scene->groups[GROUP_RUNNING].count, 1, account->cpus);
    actor->sample = step->detail + 1;
    set_spinning(scene, step->thread, sample->activity == ACTIVITY_SPIN);
    cost->class_ns[account_busy_class(account, running)] += cpu_ns;
    cost->elapsed_ns += cpu_ns / running;
    cost->critical_ns += step->thread == sweep->critical_thread ? cpu_ns : 0;
    if (actor->held_lock)
        holders_meet_sample(sweep->holders, actor, step->detail, cpu_ns);

    double contended_ns = contention_meet_sample(sweep->contention, step, cpu_ns);
    if (sample->activity != ACTIVITY_WORK) {
        sweep->wasted_ns += cpu_ns;
        blame_busy_cpu(scene, step->thread, step->detail, cpu_ns - contended_ns);
    }
    if (sample->activity != ACTIVITY_SPIN && !sample->synced_file) {
        bool is_imbalance = blame_serial_or_imbalance(scene, actor) == CAUSE_IMBALANCE;
        cost->lost_ns[is_imbalance] += cpu_ns * lost_for_each_worker(scene);
        holders_meet_spin(sweep->holders, actor, step->detail, cpu_ns);
    }
}

static inline void meet_state(struct sweep *sweep, const struct step *step)
{
    if (step->kind == STEP_WAITED)
        contention_meet_wake(sweep->contention, step);
    end_state(sweep, step->thread);
    if (step->kind != STEP_BEGAN)
        begin_state(sweep, step);
    if (step->thread == sweep->critical_thread && step->other &&
        (step->kind == STEP_BEGAN ||
         (step->kind == STEP_WAITED && sweep->scene.is_for_waker[step->detail])))
        sweep->critical_thread = step->other;
}

static void sweep_block(void *context, const struct step *steps, uint32_t count)
{
    struct sweep *sweep = context;
    const struct step_observer *observer = sweep->observer;
    for (const struct step *step = steps + count; step-- > steps;) {
        if (step->kind < STEP_SAMPLE)
            meet_state(sweep, step);
        else if (step->kind == STEP_SAMPLE)
            meet_sample(sweep, step);
        else if (step->kind == STEP_ACCESS)
            contention_meet_access(sweep->contention, step);
        if (step->delay_ns)
            pass_time(sweep, step->delay_ns);
        if (observer)
            observer->on_step(observer->context, step, sweep->scene.now_ns + step->delay_ns,
                              sweep->critical_thread);
    }
}

static void sweep_init(struct sweep *sweep, struct account *account)
{
    const struct profile *profile = account->profile;
    uint32_t thread_limit = profile->threads->len;
    *sweep = (struct sweep){
        .scene = {account, profile, profile->steps.end_ns, g_new0(struct actor, thread_limit)},
        .quantum_ns = MAX(account->usable_cpus * account->elapsed_ns / QUANTA_IN_CORE_TIME, 1),
    };
    struct scene *scene = &sweep->scene;
    for (enum group group = GROUP_NONE; group < GROUP_LIMIT; group++)
        scene->groups[group].threads = g_new(uint32_t, thread_limit);
    for (uint32_t id = 1; id < thread_limit; id++) {
        const struct member *member = &account->workers.members[id];
        scene->actors[id] = (struct actor){.team = member->team,
                                           .is_worker = member->is_worker,
                                           .process = profile_thread(profile, id)->process};
    }
    scene->working_by_team = g_new0(uint32_t, thread_limit);
    scene->ready_by_process = g_new0(uint32_t, thread_limit);
    scene->lock_of_wait = g_new(uint32_t, profile->waits->len + 1);
    scene->is_for_waker = g_new(bool, profile->waits->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        scene->lock_of_wait[i] = wait->object->is_lock ? wait->object->id : 0;
        scene->is_for_waker[i] = blame_follows_waker(wait, wait->flags & WAIT_BY_THREAD);
    }
    scene->holder_of_lock = g_new0(uint32_t, profile->objects->len + 1);
    scene->dice = g_rand_new_with_seed(0);
    sweep->holders = holders_create(scene);
    sweep->contention = contention_create(scene);
}

static void sweep_deinit(struct sweep *sweep)
{
    struct scene *scene = &sweep->scene;
    holders_destroy(sweep->holders);
    contention_destroy(sweep->contention);
    for (enum group group = GROUP_NONE; group < GROUP_LIMIT; group++)
        g_free(scene->groups[group].threads);
    g_free(scene->actors);
    g_free(scene->working_by_team);
    g_free(scene->ready_by_process);
    g_free(scene->lock_of_wait);
    g_free(scene->is_for_waker);
    g_free(scene->holder_of_lock);
    g_rand_free(scene->dice);
    pair_map_deinit(&scene->charge_indexes);
    pair_map_deinit(&scene->debt_indexes);
}

static double total_cpu_ns(const struct account *account)
{
    uint64_t cpu_ns = 0;
    for (uint32_t id = 0; id < account->workers.teams->len; id++)
        cpu_ns += workers_team(&account->workers, id)->cpu_ns;
    return (double)cpu_ns;
}

static void close_account(struct account *account, const struct sweep *sweep)
{
    double *core_ns = account->core_ns;
    double running_ns = 0;
    for (uint32_t busy = 0; busy <= account->cpus; busy++) {
        double time_ns =
            (double)(account->busy_levels[busy].time_ns + account->busy_levels[busy].uncertain_ns);
        running_ns += busy * time_ns;
        core_ns[CAUSE_UNUSED] += (account->cpus - MAX(busy, account->usable_cpus)) * time_ns;
    }
    /* A thread that is on a CPU while its clock stands still has lost that CPU to the hypervisor.
     */
    account->stolen_ns = MAX(running_ns - total_cpu_ns(account), 0);
    core_ns[CAUSE_PREEMPTED] += account->stolen_ns;
    core_ns[CAUSE_EFFECTIVE] = MAX(running_ns - account->stolen_ns - sweep->wasted_ns, 0);
    core_ns[CAUSE_UNKNOWN] += (double)sweep->unknown_ns;
    core_ns[CAUSE_THROTTLED] =
        MIN(core_ns[CAUSE_PREEMPTED], (double)account->profile->load.throttled_ns);
    core_ns[CAUSE_PREEMPTED] -= core_ns[CAUSE_THROTTLED];
}

static double find_outside_share(const struct account *account)
{
    const struct load_record *load = &account->profile->load;
    if (load->watched_ns == 0)
        return 0;
    double whole_ns = (double)account->cpus * (double)account->elapsed_ns;
    double spare_ns = whole_ns - total_cpu_ns(account);
    double idle_ns = whole_ns * (double)load->idle_ns / (double)load->watched_ns;
    return spare_ns > idle_ns ? 1 - idle_ns / spare_ns : 0;
}

bool account_init(struct account *account, const struct profile *profile,
                  const struct step_observer *observer, GError **error)
{
    *account = (struct account){.profile = profile,
                                .cpus = MIN(profile->cpus, RECORDING_CPU_LIMIT),
                                .elapsed_ns = profile->to_ns - profile->from_ns};
    if (!profile_measures(profile, MEASURE_SWITCHES) ||
        !profile_measures(profile, MEASURE_WAKES | MEASURE_SIGHTED_WAITS))
        return error_set(error, "the recording lacks context switches or wakes");
    if (account->cpus == 0 || account->elapsed_ns == 0 || !profile->steps.block)
        return error_set(error, "no time was recorded");

    workers_init(&account->workers, profile);
    account->usable_cpus = MIN(account->cpus, account->workers.count);
    account->outside_share = find_outside_share(account);
    account->charges = g_array_new(false, false, sizeof(struct charge));
    account->debts = g_array_new(false, false, sizeof(struct debt));
    account->holds = g_array_new(false, false, sizeof(struct hold));
    account->sample_costs = g_new0(struct sample_cost, profile->samples->len + 1);
    account->wait_costs = g_new0(struct wait_cost, profile->waits->len + 1);
    account->stall_costs = g_new0(struct stall_cost, profile->accesses.sums->len + 1);
    account->spot_verdicts = g_new0(struct spot_verdict, profile->accesses.spots->len + 1);
    account->busy_levels = g_new0(struct busy_level, account->cpus + 1);
    account->thread_critical_ns = g_new0(uint64_t, profile->threads->len);

    struct sweep sweep;
    sweep_init(&sweep, account);
    sweep.observer = observer;
    bool is_read = steps_visit(&profile->steps, BACKWARDS, sweep_block, &sweep, error);
    contention_judge(sweep.contention);
    sweep.wasted_ns += stalls_charge(&sweep.scene);
    close_account(account, &sweep);
    sweep_deinit(&sweep);
    return is_read;
}

void account_deinit(struct account *account)
{
    workers_deinit(&account->workers);
    g_clear_pointer(&account->charges, g_array_unref);
    g_clear_pointer(&account->debts, g_array_unref);
    g_clear_pointer(&account->holds, g_array_unref);
    g_free(account->sample_costs);
    g_free(account->wait_costs);
    g_free(account->stall_costs);
    g_free(account->spot_verdicts);
    g_free(account->busy_levels);
    g_free(account->thread_critical_ns);
}
