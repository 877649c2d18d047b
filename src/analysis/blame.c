#include "analysis/blame.h"

enum {
    /* Real chains have a few links. A ring of thousands would make the analysis quadratic. */
    CHAIN_LIMIT = 256,
    REPEATED_WAKES = 3,
};

static struct charge *charge(struct scene *scene, enum cause cause, const struct object *object,
                             const struct team *team, double lost_ns)
{
    struct account *account = scene->account;
    uint64_t subject = object ? (uintptr_t)object : (uintptr_t)team;
    uint32_t index = pair_map_number(&scene->charge_indexes, cause, subject) - 1;
    if (index == account->charges->len) {
        struct charge first = {cause, object, team};
        g_array_append_val(account->charges, first);
    }
    struct charge *sum = &g_array_index(account->charges, struct charge, index);
    sum->lost_ns += lost_ns;
    account->core_ns[cause] += lost_ns;
    return sum;
}

static void add_debt(struct scene *scene, struct debt debt)
{
    GArray *debts = scene->account->debts;
    uint64_t debtor = (uint64_t)debt.sample << 32 | debt.wait;
    uint32_t index = pair_map_number(&scene->debt_indexes, debt.cause, debtor) - 1;
    if (index == debts->len)
        g_array_append_val(debts, debt);
    else
        g_array_index(debts, struct debt, index).lost_ns += debt.lost_ns;
}

static struct charge *charge_wait(struct scene *scene, enum cause cause, uint32_t wait,
                                  double lost_ns)
{
    if (cause != CAUSE_NO_WORK)
        scene->account->wait_costs[wait].lost_ns += lost_ns;
    add_debt(scene, (struct debt){cause, .wait = wait + 1, .lost_ns = lost_ns});
    return charge(scene, cause, profile_wait(scene->profile, wait)->object, NULL, lost_ns);
}

void blame_object(struct scene *scene, enum cause cause, const struct object *object,
                  double lost_ns)
{
    charge_wait(scene, cause, (uint32_t)(object->example - profile_wait(scene->profile, 0)),
                lost_ns);
}

void blame_sample(struct scene *scene, enum cause cause, uint32_t sample, double lost_ns)
{
    scene->account->sample_costs[sample].wasted_ns[cause - CAUSE_SPIN] += lost_ns;
    add_debt(scene, (struct debt){cause, .sample = sample + 1, .lost_ns = lost_ns});
    charge(scene, cause, NULL, NULL, lost_ns);
}

bool blame_follows_waker(const struct wait *wait, uint32_t waker)
{
    return waker && wait->kind != WAIT_SLEEP && wait->kind != WAIT_FILE &&
           wait->kind != WAIT_PAGE_FAULT;
}

/* The cause of a wait that no recorded thread is behind. */
static enum cause own_cause(const struct profile *profile, const struct wait *wait)
{
    const struct call *call = profile_call(profile, wait->call);
    if (wait->object->is_lock)
        return CAUSE_LOCK;
    switch (wait->kind) {
    case WAIT_SLEEP:
        return CAUSE_SLEEP;
    case WAIT_FILE:
    case WAIT_PAGE_FAULT:
    case WAIT_PIPE:
        return CAUSE_IO;
    case WAIT_SOCKET:
        return call->serves_requests && !linux_call_sends(call->name) ? CAUSE_NO_WORK : CAUSE_IO;
    default:
        if (wait->stack == STACK_NONE && !*call->name && wait->kernel_stack == STACK_NONE)
            return CAUSE_UNKNOWN;
        if (call->traits & FUTEX_HAS_TIMEOUT && wait->flags & EVENT_BY_INTERRUPT)
            return CAUSE_SLEEP;
        return wait->flags & EVENT_UNINTERRUPTIBLE ? CAUSE_IO : CAUSE_NO_WORK;
    }
}

/* The time from a wake until the thread runs is part of the price of waiting, unless something
 * else has the CPU. Behind another thread of the program, only the machine's load can tell. */
static void blame_ready(struct scene *scene, const struct actor *actor, double lost_ns)
{
    uint32_t traits = actor->step.other;
    bool may_be_throttled = traits & READY_FOR_LONG && scene->profile->load.throttled_ns;
    double outside_ns = traits & READY_UNTIL_IDLE_CPU ? 0 : lost_ns * scene->account->outside_share;
    if (traits & (READY_AFTER_PREEMPTION | READY_UNTIL_OUTSIDER_LEFT) || may_be_throttled)
        outside_ns = lost_ns;
    charge(scene, CAUSE_PREEMPTED, NULL, NULL, outside_ns);
    lost_ns -= outside_ns;
    if (!actor->step.detail) {
        charge(scene, CAUSE_OVERHEAD, NULL, NULL, lost_ns);
        return;
    }
    const struct wait *wait = profile_wait(scene->profile, actor->step.detail - 1);
    enum cause cause = own_cause(scene->profile, wait);
    if (cause != CAUSE_LOCK && cause != CAUSE_UNKNOWN &&
        (blame_follows_waker(wait, wait->waker) || !cause_infos[cause].assumption))
        cause = CAUSE_OVERHEAD;
    struct charge *sum = charge_wait(scene, cause, actor->step.detail - 1, lost_ns);
    sum->handover_ns += traits & READY_UNTIL_IDLE_CPU ? 0 : lost_ns;
}

enum cause blame_serial_or_imbalance(const struct scene *scene, const struct actor *actor)
{
    const struct workers *workers = &scene->account->workers;
    const struct team *team = workers_team(workers, actor->team);
    bool peers_wait =
        team->size >= 2 && !team->is_pipeline && scene->working_by_team[actor->team] < team->size;
    bool is_team_code = actor->sample && workers->is_team_code[actor->sample - 1];
    return (actor->is_worker && (peers_wait || team->has_guests)) || is_team_code ? CAUSE_IMBALANCE
                                                                                  : CAUSE_SERIAL;
}

/* Workers may take turns, under a lock, at waiting for a queue or a listening socket. They lack
 * work, not the lock. */
static uint32_t starved_holder(const struct scene *scene, uint32_t lock)
{
    uint32_t thread = scene->holder_of_lock[lock];
    const struct actor *holder = &scene->actors[thread];
    if (!holder->is_alive || holder->step.kind != STEP_WAITED || actor_awaited_lock(scene, holder))
        return 0;
    const struct wait *wait = profile_wait(scene->profile, holder->step.detail);
    bool awaits_thread = holder->step.other && scene->is_for_waker[holder->step.detail];
    bool awaits_request =
        wait->kind == WAIT_SOCKET && own_cause(scene->profile, wait) == CAUSE_NO_WORK;
    return awaits_thread || awaits_request ? thread : 0;
}

/* A wait that timed out, or has not ended, was for whoever usually ends it. */
static uint32_t awaited_thread(const struct scene *scene, const struct actor *actor)
{
    if (actor_awaited_lock(scene, actor))
        return starved_holder(scene, actor_awaited_lock(scene, actor));
    if (actor->step.other)
        return scene->is_for_waker[actor->step.detail] ? actor->step.other : 0;
    const struct wait *wait = profile_wait(scene->profile, actor->step.detail);
    uint32_t waker = wait->kind == WAIT_JOIN ? wait->owner : 0;
    if (!waker && !(wait->flags & EVENT_BY_OUTSIDER) && wait->address && wait->object->usual_wake)
        waker = wait->object->usual_wake->waker;
    return blame_follows_waker(wait, waker) ? waker : 0;
}

/* A thread that has not begun is waiting to be made. */
static uint32_t living_ancestor(const struct scene *scene, uint32_t thread)
{
    for (int count = 0; thread && count < CHAIN_LIMIT; count++) {
        if (scene->actors[thread].is_alive)
            return thread;
        const struct thread *absent = profile_thread(scene->profile, thread);
        thread = absent->born_ns >= scene->now_ns ? absent->maker : 0;
    }
    return 0;
}

static uint32_t find_worker(struct scene *scene, enum group group)
{
    struct crowd *crowd = &scene->groups[group];
    for (uint32_t i = 0; i < MIN(crowd->count, CHAIN_LIMIT); i++) {
        uint32_t thread = crowd_next(crowd);
        if (scene->actors[thread].is_worker)
            return thread;
    }
    return 0;
}

/* A chain that cannot be followed ends at a worker that waits for no other. */
static uint32_t find_likely_end(struct scene *scene)
{
    const struct actor *stalled = &scene->actors[scene->stalled_thread];
    bool is_stalled = stalled->is_alive && stalled->group == GROUP_WAITING && !stalled->step.other;
    return find_worker(scene, GROUP_RUNNING)
               ?: find_worker(scene, GROUP_READY) ?: (is_stalled ? scene->stalled_thread : 0);
}

/* A timed wait on something that threads keep signalling is no sleep: it is tried again until they
 * do. One that only a shutdown interrupts is. Nor is one whose waker could not even be presumed. */
static bool awaits_anyone(const struct scene *scene, uint32_t thread)
{
    const struct step *step = &scene->actors[thread].step;
    if (step->kind != STEP_WAITED || step->other)
        return false;
    const struct wait *wait = profile_wait(scene->profile, step->detail);
    if (!wait->address || wait->object->is_lock)
        return false;
    return wait->flags & EVENT_BY_INTERRUPT ? wait->object->woken_count >= REPEATED_WAKES
                                            : wait->flags & EVENT_PRESUMED;
}

/* While one worker is busy for the whole run, another's sleep only passes the time until it is
 * done. */
static uint32_t find_bottleneck(const struct scene *scene, uint32_t sleeper)
{
    const struct step *step = &scene->actors[sleeper].step;
    uint32_t thread = scene->account->workers.saturated_thread;
    bool sleeps =
        step->kind == STEP_WAITED && profile_wait(scene->profile, step->detail)->kind == WAIT_SLEEP;
    return sleeps && thread && scene->actors[thread].is_alive ? thread : 0;
}

/* The thread at the end of the chain of waits that begins at `thread`. */
static uint32_t follow_chain(struct scene *scene, uint32_t thread)
{
    uint32_t guesser = 0; /* the last whose wait was only assumed to be for another */
    for (int count = 0; count < CHAIN_LIMIT; count++) {
        const struct actor *actor = &scene->actors[thread];
        uint32_t next = actor->step.kind == STEP_WAITED
                            ? living_ancestor(scene, awaited_thread(scene, actor))
                            : 0;
        if (!next)
            return (awaits_anyone(scene, thread) ? find_likely_end(scene)
                                                 : find_bottleneck(scene, thread))
                       ?: thread;
        if (!actor->step.other && !actor_awaited_lock(scene, actor) &&
            profile_wait(scene->profile, actor->step.detail)->kind != WAIT_JOIN)
            guesser = thread;
        thread = next;
    }
    if (guesser && !awaits_anyone(scene, guesser))
        return guesser;
    return find_likely_end(scene) ?: guesser ?: thread;
}

/* `waiter` is the wait through which the CPU is lost, plus one, or 0. */
static void blame_root(struct scene *scene, uint32_t thread, uint32_t waiter, double lost_ns)
{
    const struct actor *actor = &scene->actors[thread];
    const struct object *synced_file =
        actor->sample ? profile_sample(scene->profile, actor->sample - 1)->synced_file : NULL;
    if (actor->step.kind == STEP_RAN && synced_file) {
        blame_object(scene, CAUSE_IO, synced_file, lost_ns);
    } else if (actor->step.kind == STEP_RAN) {
        const struct team *team = workers_team(&scene->account->workers, actor->team);
        enum cause cause = blame_serial_or_imbalance(scene, actor);
        charge(scene, cause, NULL, team, lost_ns);
        if (actor->sample)
            add_debt(scene, (struct debt){cause, .sample = actor->sample, .lost_ns = lost_ns});
        if (waiter)
            scene->account->wait_costs[waiter - 1].lost_ns += lost_ns;
    } else if (actor->step.kind == STEP_READY) {
        blame_ready(scene, actor, lost_ns);
    } else if (actor->step.kind == STEP_WAITED) {
        const struct wait *wait = profile_wait(scene->profile, actor->step.detail);
        charge_wait(scene, own_cause(scene->profile, wait), actor->step.detail, lost_ns);
    } else {
        charge(scene, CAUSE_UNKNOWN, NULL, NULL, lost_ns);
    }
}

/* The thread that stands for a worker that is not there. */
static uint32_t find_stand_in(struct scene *scene)
{
    for (enum group group = GROUP_RUNNING; group < GROUP_LIMIT; group++) {
        uint32_t thread = find_worker(scene, group);
        if (thread)
            return thread;
    }
    return living_ancestor(scene, 1) ?: living_ancestor(scene, scene->latest_thread);
}

uint32_t blame_critical_thread(struct scene *scene)
{
    uint32_t thread = find_stand_in(scene);
    return thread ? follow_chain(scene, thread) : 0;
}

void blame_idle_cpu(struct scene *scene, uint32_t thread, double lost_ns)
{
    const struct actor *actor = &scene->actors[thread];
    uint32_t waiter = thread && actor->step.kind == STEP_WAITED ? actor->step.detail + 1 : 0;
    thread = thread ?: find_stand_in(scene);
    if (thread)
        blame_root(scene, follow_chain(scene, thread), waiter, lost_ns);
    else
        charge(scene, CAUSE_UNKNOWN, NULL, NULL, lost_ns);
}

/* A thread of the same process in this group that is neither `spinner` nor spinning, or 0. */
static uint32_t find_peer(struct scene *scene, const struct actor *spinner, enum group group)
{
    struct crowd *crowd = &scene->groups[group];
    for (uint32_t i = 0; i < MIN(crowd->count, CHAIN_LIMIT); i++) {
        uint32_t thread = crowd_next(crowd);
        const struct actor *actor = &scene->actors[thread];
        if (actor != spinner && actor->is_worker && actor->process == spinner->process &&
            (group != GROUP_RUNNING || !actor->spins))
            return thread;
    }
    return 0;
}

/* A runtime's threads spin for one another: for one that runs, or else for one that is blocked. */
static uint32_t find_spun_for(struct scene *scene, const struct actor *spinner,
                              uint32_t running_peer)
{
    uint32_t peer = running_peer ?: find_peer(scene, spinner, GROUP_LOCKED_OUT)
                                        ?: find_peer(scene, spinner, GROUP_WAITING);
    uint32_t root = peer ? follow_chain(scene, peer) : 0;
    return &scene->actors[root] == spinner ? 0 : root;
}

void blame_busy_cpu(struct scene *scene, uint32_t thread, uint32_t index, double lost_ns)
{
    const struct sample *sample = profile_sample(scene->profile, index);
    const struct object *object =
        sample->wait ? profile_wait(scene->profile, sample->wait - 1)->object : NULL;
    const struct actor *actor = &scene->actors[thread];
    bool spins = sample->activity == ACTIVITY_SPIN;
    uint32_t running_peer = spins ? find_peer(scene, actor, GROUP_RUNNING) : 0;
    bool keeps_peer_out = spins && scene->ready_by_process[actor->process] > 0;
    uint32_t awaited = spins && sample->in_runtime ? find_spun_for(scene, actor, running_peer) : 0;

    if (keeps_peer_out && !running_peer) {
        blame_sample(scene, CAUSE_OVERSUBSCRIPTION, index, lost_ns);
    } else if (object && object->is_lock && object->is_contended) {
        charge_wait(scene, CAUSE_LOCK, sample->wait - 1, lost_ns);
    } else if (awaited) {
        blame_root(scene, awaited, 0, lost_ns);
    } else {
        bool is_idle_lock = object && object->is_lock;
        blame_sample(scene, spins && !is_idle_lock ? CAUSE_SPIN : CAUSE_OVERHEAD, index, lost_ns);
        scene->account->spin_in_the_way_ns += keeps_peer_out && !is_idle_lock ? lost_ns : 0;
    }
}
