#include "analysis/replay.h"

#include "analysis/blame.h"

/* A helper's naps that idle less of the core time than this only pass its time, and would stretch
 * or shrink with the run. */
#define ELASTIC_SHARE 0.01
/* Workers that live this nearly as long as one another, and wait this little for anything else,
 * take their work as they go. */
#define EVEN_TOLERANCE 0.05
#define NEARLY_ALL 0.85

enum effect {
    EFFECT_NONE,
    EFFECT_LASTS,   /* as long as it did */
    EFFECT_FOLLOWS, /* until its waker gets there */
    EFFECT_MEETS,   /* the same, and the waker waits for it too */
    EFFECT_JOINS,   /* until the threads that it made have ended */
};

struct runner {
    double clock_ns;
    uint64_t since_ns;  /* the recorded time that the clock stands for */
    double children_ns; /* the latest clock at which a thread that it made has ended */
    double pace;        /* its CPU time in the replay over that in the recording */
    struct moment demand;
    uint32_t maker;
    uint32_t host;     /* that woke it from a barrier, until it has run */
    double meeting_ns; /* when the last came to the barrier from which it last woke others */
    uint64_t ended_ns;
};

struct race {
    struct replay *replay;
    struct runner *runners;
    uint8_t *effects; /* by wait */
    /* By moment: the change in the demand of the runs that fill it, so that a long run costs no
     * more than a short. */
    struct moment *changes;
    uint64_t now_ns;
    double moments_per_ns;
};

static inline void add_demand(struct moment *sum, struct moment demand, double share)
{
    sum->work += demand.work * share;
    sum->locked_work += demand.locked_work * share;
}

static inline void add_run(struct race *race, double begin_ns, double end_ns, struct moment demand)
{
    struct moment *moments = race->replay->moments;
    double begin = MIN(begin_ns * race->moments_per_ns, MOMENT_COUNT);
    double end = MIN(end_ns * race->moments_per_ns, MOMENT_COUNT);
    int first = (int)begin;
    int last = (int)end;
    if (first == last) {
        add_demand(&moments[first], demand, end - begin);
        return;
    }
    add_demand(&moments[first], demand, first + 1 - begin);
    add_demand(&race->changes[first + 1], demand, 1);
    add_demand(&race->changes[last], demand, -1);
    add_demand(&moments[last], demand, end - last);
}

/* Those that are woken from a barrier after it may have come later. */
static inline void wait_for_meeting(const struct race *race, struct runner *runner)
{
    if (runner->host)
        runner->clock_ns = MAX(runner->clock_ns, race->runners[runner->host].meeting_ns);
}

static inline void run_until_now(struct race *race, struct runner *runner)
{
    wait_for_meeting(race, runner);
    runner->host = 0;
    double begin_ns = runner->clock_ns;
    runner->clock_ns += (double)(race->now_ns - runner->since_ns) * runner->pace;
    add_run(race, begin_ns, runner->clock_ns, runner->demand);
    runner->since_ns = race->now_ns;
}

static inline void end_wait(struct race *race, struct runner *runner, const struct step *step)
{
    enum effect effect = race->effects[step->detail];
    if (effect == EFFECT_NONE)
        return;
    if (effect == EFFECT_LASTS || !step->other) {
        runner->clock_ns += (double)(race->now_ns - runner->since_ns);
        return;
    }
    struct runner *waker = &race->runners[step->other];
    run_until_now(race, waker);
    runner->clock_ns = MAX(runner->clock_ns, waker->clock_ns);
    if (effect == EFFECT_MEETS) {
        waker->clock_ns = runner->clock_ns;
        waker->meeting_ns = runner->clock_ns;
        runner->host = step->other;
    } else if (effect == EFFECT_JOINS) {
        runner->clock_ns = MAX(runner->clock_ns, runner->children_ns);
    }
}

static inline void take_step(struct race *race, const struct step *step)
{
    struct runner *runner = &race->runners[step->thread];
    if (step->kind == STEP_RAN) {
        run_until_now(race, runner);
        if (race->now_ns >= runner->ended_ns) {
            struct runner *maker = &race->runners[runner->maker];
            maker->children_ns = MAX(maker->children_ns, runner->clock_ns);
        }
    } else if (step->kind == STEP_WAITED) {
        end_wait(race, runner, step);
    } else if (step->kind == STEP_READY) {
        wait_for_meeting(race, runner);
        /* Waking a CPU takes time however many there are. */
        if (step->other & READY_UNTIL_IDLE_CPU &&
            !(step->other & (READY_FOR_LONG | READY_AFTER_PREEMPTION)) &&
            (!step->detail || race->effects[step->detail - 1] != EFFECT_NONE))
            runner->clock_ns += (double)(race->now_ns - runner->since_ns);
    } else if (step->kind == STEP_BEGAN) {
        if (step->other)
            run_until_now(race, &race->runners[step->other]);
        runner->clock_ns = step->other ? race->runners[step->other].clock_ns : (double)race->now_ns;
    } else {
        runner->clock_ns += (double)(race->now_ns - runner->since_ns);
    }
    runner->since_ns = race->now_ns;
}

static void run_block(void *context, const struct step *steps, uint32_t count)
{
    struct race *race = context;
    for (const struct step *step = steps; step < steps + count; step++) {
        race->now_ns += step->delay_ns;
        if (step->kind < STEP_SAMPLE)
            take_step(race, step);
    }
}

static enum effect effect_of(const struct account *account, const struct wait *wait, double lost_ns)
{
    const struct thread *thread = profile_usage(account->profile, wait->usage)->thread;
    if (blame_follows_waker(wait, wait->flags & WAIT_BY_THREAD)) {
        return wait->kind == WAIT_BARRIER ? EFFECT_MEETS
               : wait->kind == WAIT_JOIN  ? EFFECT_JOINS
                                          : EFFECT_FOLLOWS;
    }
    bool is_nap = !account->workers.members[thread->id].is_worker || wait->address;
    return is_nap && lost_ns < ELASTIC_SHARE * account_usable_ns(account) ? EFFECT_NONE
                                                                          : EFFECT_LASTS;
}

static uint8_t *find_effects(const struct account *account, const struct scenario *scenario)
{
    const struct profile *profile = account->profile;
    g_autofree double *lost_ns = g_new0(double, profile->objects->len + 1);
    for (uint32_t i = 0; i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        if (charge->object && charge->cause != CAUSE_OVERHEAD)
            lost_ns[charge->object->id] += charge->lost_ns;
    }
    uint8_t *effects = g_new(uint8_t, profile->waits->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        effects[i] = scenario->drops_object[wait->object->id]
                         ? EFFECT_NONE
                         : effect_of(account, wait, lost_ns[wait->object->id]);
    }
    return effects;
}

/* Under an unfair lock one worker gets more done than another. Without it they would share alike.
 */
static void even_out_teams(struct race *race, const struct account *account)
{
    const struct profile *profile = account->profile;
    const struct workers *workers = &account->workers;
    struct balance {
        double work_ns, shortest_ns, longest_ns, waiting_ns;
    };
    g_autofree struct balance *balances = g_new0(struct balance, workers->teams->len + 1);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct member *member = &workers->members[id];
        struct balance *balance = &balances[member->team];
        double life_ns =
            (double)(profile_thread(profile, id)->ended_ns - profile_thread(profile, id)->born_ns);
        if (!member->is_worker)
            continue;
        balance->work_ns += (double)member->cpu_ns * race->runners[id].pace;
        balance->shortest_ns = MIN(balance->shortest_ns ?: life_ns, life_ns);
        balance->longest_ns = MAX(balance->longest_ns, life_ns);
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        const struct member *member =
            &workers->members[profile_usage(profile, wait->usage)->thread->id];
        if (member->is_worker && race->effects[i] != EFFECT_NONE)
            balances[member->team].waiting_ns += (double)wait->wait_ns;
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct member *member = &workers->members[id];
        const struct balance *balance = &balances[member->team];
        if (member->is_worker && member->cpu_ns &&
            balance->waiting_ns < EVEN_TOLERANCE * balance->longest_ns &&
            balance->shortest_ns > (1 - EVEN_TOLERANCE) * balance->longest_ns)
            race->runners[id].pace = balance->work_ns /
                                     workers_team(workers, member->team)->worker_count /
                                     (double)member->cpu_ns;
    }
}

static void line_up(struct race *race, const struct account *account,
                    const struct scenario *scenario)
{
    const struct profile *profile = account->profile;
    g_autofree double *dropped_ns = g_new0(double, profile->threads->len);
    g_autofree double *spin_ns = g_new0(double, profile->threads->len);
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        uint32_t thread = profile_usage(profile, sample->usage)->thread->id;
        const struct object *object =
            sample->wait ? profile_wait(profile, sample->wait - 1)->object : sample->synced_file;
        if (object && scenario->drops_object[object->id])
            dropped_ns[thread] += (double)sample->cpu_ns;
        else if (sample->activity == ACTIVITY_SPIN &&
                 (sample->in_runtime || (object && object->is_lock)))
            spin_ns[thread] += (double)sample->cpu_ns;
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        double cpu_ns = (double)MAX(account->workers.members[id].cpu_ns, 1);
        double kept_ns = MAX(cpu_ns - dropped_ns[id], 1);
        /* Spinning for another thread fills time that a smaller machine would not have. */
        struct moment demand = {MAX(1 - spin_ns[id] / kept_ns, 0)};
        demand.locked_work =
            scenario->locked_shares ? scenario->locked_shares[id] * cpu_ns / kept_ns : 0;
        race->runners[id] = (struct runner){.pace = kept_ns / cpu_ns,
                                            .demand = demand,
                                            .maker = thread->maker,
                                            .ended_ns = thread->ended_ns - profile->steps.begin_ns};
    }
    if (scenario->evens_out_teams)
        even_out_teams(race, account);
}

struct replay *replay_run(const struct account *account, const struct scenario *scenario)
{
    const struct profile *profile = account->profile;
    g_autofree struct replay *replay = g_new0(struct replay, 1);
    g_autofree struct runner *runners = g_new0(struct runner, profile->threads->len);
    g_autofree uint8_t *effects = find_effects(account, scenario);
    g_autofree struct moment *changes = g_new0(struct moment, MOMENT_COUNT + 1);
    replay->moment_ns = (double)account->elapsed_ns / MOMENT_COUNT;
    struct race race = {replay, runners, effects, changes, 0, 1 / replay->moment_ns};
    line_up(&race, account, scenario);
    if (!steps_visit(&profile->steps, FORWARDS, run_block, &race, NULL))
        return NULL;
    for (uint32_t id = 1; id < profile->threads->len; id++)
        replay->length_ns = MAX(replay->length_ns, runners[id].clock_ns);
    struct moment filling = {0};
    for (uint32_t i = 0; i < MOMENT_COUNT; i++) {
        add_demand(&filling, changes[i], 1);
        add_demand(&replay->moments[i], filling, 1);
        replay->work_ns += replay->moments[i].work * replay->moment_ns;
    }
    return g_steal_pointer(&replay);
}

struct limits replay_limits(const struct replay *replay, const struct account *account, double cpus)
{
    struct limits limits = {0};
    for (uint32_t i = 0; i < MOMENT_COUNT && i * replay->moment_ns < replay->length_ns; i++) {
        struct moment moment = replay->moments[i];
        double plain = MIN(replay->length_ns / replay->moment_ns - i, 1);
        double crowded = moment.work / cpus;
        double *limit = moment.locked_work > MAX(plain, crowded)            ? &limits.lock_ns
                        : crowded > NEARLY_ALL * plain                      ? &limits.cpus_ns
                        : moment.work > NEARLY_ALL * account->workers.count ? &limits.threads_ns
                                                                            : &limits.waiting_ns;
        *limit += MAX(plain, MAX(crowded, moment.locked_work)) * replay->moment_ns;
    }
    return limits;
}
