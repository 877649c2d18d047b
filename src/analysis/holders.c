#include "analysis/holders.h"

/* What a thread did while it may have had the lock. */
struct deed {
    uint32_t stack;
    uint32_t sample; /* plus one */
    double held_ns;
};

struct lock_state {
    uint32_t ended_wait; /* by the release */
    uint32_t waiter_count;
    uint64_t released_ns;
    GArray *unproven; /* deeds */
};

struct holders {
    struct scene *scene;
    struct lock_state *locks; /* by object id */
    bool *ends_by_release;    /* by wait; one on a word may also end by a signal */
    struct pair_map indexes;
};

struct holders *holders_create(struct scene *scene)
{
    struct holders *holders = g_new0(struct holders, 1);
    holders->scene = scene;
    holders->locks = g_new0(struct lock_state, scene->profile->objects->len + 1);
    holders->ends_by_release = g_new(bool, scene->profile->waits->len + 1);
    for (uint32_t i = 0; i < scene->profile->waits->len; i++) {
        const struct wait *wait = profile_wait(scene->profile, i);
        holders->ends_by_release[i] = !wait->address || wait->flags & EVENT_IN_FUTEX;
    }
    return holders;
}

void holders_destroy(struct holders *holders)
{
    for (uint32_t id = 1; id <= holders->scene->profile->objects->len; id++)
        g_clear_pointer(&holders->locks[id].unproven, g_array_unref);
    pair_map_deinit(&holders->indexes);
    g_free(holders->ends_by_release);
    g_free(holders->locks);
    g_free(holders);
}

static void add_hold(struct holders *holders, uint32_t lock, uint32_t unlock_stack,
                     struct deed deed)
{
    struct account *account = holders->scene->account;
    struct hold first = {profile_object(account->profile, lock), deed.stack, unlock_stack};
    uint32_t index =
        pair_map_number(&holders->indexes, lock, (uint64_t)deed.stack << 32 | unlock_stack) - 1;
    if (index == account->holds->len)
        g_array_append_val(account->holds, first);
    g_array_index(account->holds, struct hold, index).held_ns += deed.held_ns;
    if (deed.sample) {
        account->sample_costs[deed.sample - 1].held_ns += deed.held_ns;
        account->sample_costs[deed.sample - 1].held_lock = first.lock;
    }
}

static void settle_deeds(struct holders *holders, uint32_t lock, bool are_proven)
{
    struct lock_state *state = &holders->locks[lock];
    if (!state->unproven || state->unproven->len == 0)
        return;
    for (uint32_t i = 0; are_proven && i < state->unproven->len; i++)
        add_hold(holders, lock,
                 profile_wait(holders->scene->profile, state->ended_wait)->waker_stack,
                 g_array_index(state->unproven, struct deed, i));
    g_array_set_size(state->unproven, 0);
}

static void forget_holder(struct holders *holders, uint32_t lock)
{
    struct actor *holder = &holders->scene->actors[holders->scene->holder_of_lock[lock]];
    if (holder->held_lock == lock)
        holder->held_lock = 0;
    holders->scene->holder_of_lock[lock] = 0;
}

void holders_meet_wake(struct holders *holders, uint32_t lock, const struct step *step)
{
    struct lock_state *state = &holders->locks[lock];
    state->waiter_count++;
    if (!step->other || !holders->ends_by_release[step->detail])
        return;
    settle_deeds(holders, lock, holders->scene->holder_of_lock[lock] == step->thread);
    forget_holder(holders, lock);
    holders->scene->holder_of_lock[lock] = step->other;
    state->ended_wait = step->detail;
    state->released_ns = holders->scene->now_ns;
    holders->scene->actors[step->other].held_lock = lock;
}

static void add_deed(struct holders *holders, uint32_t lock, struct deed deed)
{
    struct lock_state *state = &holders->locks[lock];
    if (!state->unproven)
        state->unproven = g_array_new(false, false, sizeof(struct deed));
    g_array_append_val(state->unproven, deed);
}

void holders_meet_block(struct holders *holders, uint32_t lock)
{
    struct lock_state *state = &holders->locks[lock];
    const struct actor *holder = &holders->scene->actors[holders->scene->holder_of_lock[lock]];
    bool is_last = --state->waiter_count == 0;
    if (is_last && holder->held_lock == lock)
        holders_meet_pause(holders, holder);
    settle_deeds(holders, lock, true);
    if (is_last)
        forget_holder(holders, lock);
}

void holders_meet_sample(struct holders *holders, const struct actor *actor, uint32_t index,
                         double cpu_ns)
{
    const struct sample *sample = profile_sample(holders->scene->profile, index);
    if (!sample->wait || holders->scene->lock_of_wait[sample->wait - 1] != actor->held_lock)
        add_deed(holders, actor->held_lock, (struct deed){sample->stack, index + 1, cpu_ns});
}

void holders_meet_pause(struct holders *holders, const struct actor *actor)
{
    const struct scene *scene = holders->scene;
    const struct step *step = &actor->step;
    /* A thread that was woken to take the lock has not got it before it runs. */
    bool is_preempted = step->kind == STEP_READY && step->other & READY_AFTER_PREEMPTION;
    if (!is_preempted && step->kind != STEP_WAITED)
        return;
    uint64_t until_ns = MIN(actor->until_ns, holders->locks[actor->held_lock].released_ns);
    uint32_t stack = is_preempted ? STACK_NONE : profile_wait(scene->profile, step->detail)->stack;
    add_deed(holders, actor->held_lock,
             (struct deed){stack, 0, (double)(until_ns - scene->now_ns)});
}

void holders_meet_spin(struct holders *holders, const struct actor *actor, uint32_t index,
                       double cpu_ns)
{
    const struct scene *scene = holders->scene;
    const struct crowd *running = &scene->groups[GROUP_RUNNING];
    const struct object *lock = NULL;
    uint32_t taking_stack = STACK_NONE;
    for (uint32_t i = 0; i < running->count; i++) {
        const struct actor *other = &scene->actors[running->threads[i]];
        if (other == actor || other->process != actor->process)
            continue;
        uint32_t wait = other->spins ? profile_sample(scene->profile, other->sample - 1)->wait : 0;
        const struct object *object = wait ? profile_wait(scene->profile, wait - 1)->object : NULL;
        if (!object || !object->is_spin_lock || (lock && lock != object))
            return;
        lock = object;
        taking_stack = profile_wait(scene->profile, wait - 1)->stack;
    }
    if (lock)
        add_hold(holders, lock->id, taking_stack,
                 (struct deed){profile_sample(scene->profile, index)->stack, index + 1, cpu_ns});
}
