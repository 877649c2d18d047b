#include "model/objects.h"

#include "model/ballot.h"
#include "model/labels.h"
#include "model/wait_kinds.h"
#include "model/words.h"

/* Two threads can be sampled once each on one lock among thousands by chance. */
#define CONTENTION_EVIDENCE 10

struct identity {
    uint64_t scope;
    uint64_t name;
};

/* That of a wait which is not on a word: a file, a thread, a lock of the kernel's or, failing
 * those, a call from one function. */
static struct identity identify(const struct profile *profile, const struct wait *wait)
{
    const struct call *call = profile_call(profile, wait->call);
    uint64_t process = profile_usage(profile, wait->usage)->thread->process;
    const struct thread *awaited = wait_awaited_thread(profile, wait);
    if (wait->kind == WAIT_KERNEL_LOCK && wait->kernel_lock == KERNEL_LOCK_MEMORY_MAP)
        return (struct identity){process, 0};
    if (wait->kind == WAIT_JOIN && awaited)
        return (struct identity){process, (uintptr_t)awaited->pool};
    if (wait_is_on_file(profile, wait)) {
        /* Files without a type, such as eventfds, all have the same inode. */
        if (call->file_type && call->file_number)
            return (struct identity){call->file_number, (uintptr_t)call->file_name};
        return (struct identity){process << 32 | call->argument, (uintptr_t)call->file_name};
    }
    const void *site = wait->lock_site ? wait->lock_site->function : NULL;
    return (struct identity){(uintptr_t)label_library(wait) ?: (uintptr_t)site,
                             (uintptr_t)label_activity(profile, wait)};
}

static void assign_the_rest(struct profile *profile)
{
    struct pair_map identities = {0};
    struct pair_map objects = {0};
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        if (wait->object)
            continue;
        struct identity identity = identify(profile, wait);
        uint32_t number = pair_map_number(&identities, identity.scope, identity.name);
        uint64_t id = pair_map_get(&objects, number, wait->kind);
        if (!id) {
            id = profile_add_object(profile)->id;
            pair_map_set(&objects, number, wait->kind, id);
        }
        wait->object = profile_object(profile, (uint32_t)id);
        wait->object->kind = wait->kind;
        wait->object->wait_count += wait->count;
        wait->object->wait_ns += wait->wait_ns;
    }
    pair_map_deinit(&identities);
    pair_map_deinit(&objects);
}

/* How the threads use one object. */
struct custom {
    uint32_t traits;
    uint32_t first_thread;
    uint64_t sample_count;
    uint64_t spin_ns;
    uint64_t handling_ns;
    uint64_t poll_count; /* of samples in a loop that polls or yields, so that it was held */
    bool in_runtime;
    bool has_waiter_that_wakes;
};

/* A semaphore or a raw futex is a lock if the threads that wait on it are also those that wake it,
 * always at the same value. A parallel runtime's idle threads sleep in just that way. */
static void judge(struct object *object, const struct custom *custom)
{
    bool is_hand_made =
        (object->kind == WAIT_FUTEX || object->kind == WAIT_SEMAPHORE) && !custom->in_runtime;
    bool takes_turns = custom->has_waiter_that_wakes && object->has_two_threads &&
                       futex_expects_one_value(custom->traits);
    object->is_lock = wait_kind_infos[object->kind].is_lock ||
                      (is_hand_made && (takes_turns || futex_is_lock_protocol(custom->traits)));
    object->is_spin_lock =
        object->kind == WAIT_MUTEX && custom->spin_ns > MAX(object->wait_ns, custom->handling_ns);
    bool was_held = object->wait_count || custom->poll_count >= CONTENTION_EVIDENCE ||
                    object->kind == WAIT_KERNEL_LOCK;
    object->is_contended =
        object->wait_count + custom->sample_count >= CONTENTION_EVIDENCE &&
        (was_held || object->is_critical_section || (object->has_two_threads && object->address));
}

static void add_sample(struct custom *custom, const struct sample *sample)
{
    custom->sample_count += sample->count;
    custom->poll_count += sample->polls ? sample->count : 0;
    *(sample->activity == ACTIVITY_SPIN ? &custom->spin_ns : &custom->handling_ns) +=
        sample->cpu_ns;
}

static void study_use(const struct profile *profile)
{
    g_autofree struct custom *customs = g_new0(struct custom, profile->objects->len + 1);
    struct pair_map waiters = {0};
    struct ballot examples = {0};
    struct ballot wakers = {0};
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        const struct sample *sample =
            wait->sample ? profile_sample(profile, wait->sample - 1) : NULL;
        uint32_t id = wait->object->id;
        uint32_t thread = profile_usage(profile, wait->usage)->thread->id;
        struct custom *custom = &customs[id];
        wait->kind = wait->object->kind;
        wait->object->is_critical_section |= wait->in_critical;
        wait->object->woken_count += wait->waker ? wait->count : 0;
        custom->traits |= wait->traits;
        custom->first_thread = custom->first_thread ?: thread;
        wait->object->has_two_threads |= thread != custom->first_thread;
        custom->in_runtime |= wait->in_runtime;
        if (sample)
            add_sample(custom, sample);
        if (wait->count)
            pair_map_set(&waiters, id, thread, true);
        ballot_vote(&examples, id, wait->lock_site ? wait->lock_site->function->id + 1 : 0,
                    sample ? sample->cpu_ns : wait->wait_ns, wait);
        if (wait->waker)
            ballot_vote(&wakers, id, wait->waker, wait->wait_ns, wait);
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        customs[wait->object->id].has_waiter_that_wakes |=
            pair_map_get(&waiters, wait->object->id, wait->waker) != 0;
    }
    for (uint32_t id = 1; id <= profile->objects->len; id++) {
        struct object *object = profile_object(profile, id);
        object->example = ballot_winner(&examples, id);
        object->usual_wake = ballot_winner(&wakers, id);
        judge(object, &customs[id]);
    }
    pair_map_deinit(&waiters);
    ballot_deinit(&examples);
    ballot_deinit(&wakers);
}

/* A sync has no use but to wait for the disk, so its CPU time belongs with its waits. */
static void link_syncs(const struct profile *profile)
{
    g_autofree const struct object **files =
        g_new0(const struct object *, profile->code.stacks->len);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        const struct object **file = &files[wait->stack];
        if (wait->kind == WAIT_FILE && wait->stack >= STACK_FIRST_ID &&
            linux_call_syncs(profile_call(profile, wait->call)->name) &&
            (!*file || wait->object->wait_ns > (*file)->wait_ns))
            *file = wait->object;
    }
    for (uint32_t i = 0; i < profile->samples->len; i++)
        profile_sample(profile, i)->synced_file = files[profile_sample(profile, i)->stack];
}

void objects_assign(struct profile *profile)
{
    wait_kinds_assign(profile);
    words_assign(profile);
    assign_the_rest(profile);
    study_use(profile);
    link_syncs(profile);
    labels_assign(profile);
}
