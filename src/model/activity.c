#include "model/activity.h"

#include "model/ballot.h"
#include "model/stacks.h"
#include "model/sync_stack.h"

struct sorter {
    struct profile *profile;
    struct sync_reader reader;
    struct pair_map waited_words; /* by process and address */
    struct pair_map sites;        /* numbers the contests of `words` */
    struct ballot words;          /* the commonest that is used from a line, or a function */
    struct ballot turnouts;       /* all the votes of each contest */
};

static uint32_t process_of(const struct profile *profile, uint32_t usage)
{
    return profile_usage(profile, usage)->thread->process;
}

static uint32_t thread_of(const struct profile *profile, uint32_t usage)
{
    return profile_usage(profile, usage)->thread->id;
}

static uint32_t site_contest(struct sorter *sorter, uint32_t thread, const struct frame *site,
                             bool by_line)
{
    return pair_map_number(&sorter->sites, (uint64_t)thread << 32 | site->function->id,
                           by_line ? site->line ?: site->location : UINT64_MAX);
}

static void vote_for_word(struct sorter *sorter, uint32_t thread, uint32_t stack,
                          const uint64_t *address, uint64_t count)
{
    const struct frame *site = stack_user_frame(&sorter->profile->code, stack);
    for (int by_line = 0; site && by_line <= 1; by_line++) {
        uint32_t contest = site_contest(sorter, thread, site, by_line);
        ballot_vote(&sorter->words, contest, *address, count, address);
        ballot_vote(&sorter->turnouts, contest, 0, count, address);
    }
}

/* Many samples in locking code do not show their lock, but others of the same thread and place do.
 * One that takes many different locks tells nothing. */
static uint64_t usual_word(struct sorter *sorter, const struct sample *sample)
{
    const struct frame *site = stack_user_frame(&sorter->profile->code, sample->stack);
    uint32_t thread = thread_of(sorter->profile, sample->usage);
    for (int by_line = 1; site && by_line >= 0; by_line--) {
        uint32_t contest = site_contest(sorter, thread, site, by_line);
        const uint64_t *address = ballot_winner(&sorter->words, contest);
        if (address && 2 * ballot_winning_weight(&sorter->words, contest) >
                           ballot_winning_weight(&sorter->turnouts, contest))
            return *address;
    }
    return 0;
}

static void note_wait(struct sorter *sorter, const struct wait *wait)
{
    const struct call *call = profile_call(sorter->profile, wait->call);
    if (call->target != TARGET_FUTEX)
        return;
    uint32_t process = process_of(sorter->profile, wait->usage);
    pair_map_set(&sorter->waited_words, process, call->argument, true);
    if (!futex_is_lock_protocol(call->traits))
        return;
    vote_for_word(sorter, thread_of(sorter->profile, wait->usage), wait->stack, &call->argument,
                  wait->count);
    vote_for_word(sorter, wait->waker, wait->waker_stack, &call->argument, wait->count);
}

/* The kind of object that the sample's time is spent on, or WAIT_KIND_LIMIT for none. */
static enum wait_kind classify(struct sorter *sorter, struct sample *sample)
{
    uint32_t reason_stack = 0;
    struct kernel_path path =
        sync_read_kernel_stack(&sorter->reader, sample->kernel_stack, &reason_stack);
    if (linux_kernel_lock(path)) {
        sample->activity = ACTIVITY_OVERHEAD;
        return WAIT_KERNEL_LOCK;
    }
    struct sync_stack stack = sync_read_stack(&sorter->reader, sample->stack);
    bool at_lock = pair_map_get(&sorter->waited_words, process_of(sorter->profile, sample->usage),
                                sample->address) != 0;
    bool synchronises = stack.in_primitive || at_lock || sample->flags & EVENT_IN_FUTEX;
    sample->polls = sample->flags & (EVENT_POLLING | EVENT_YIELDED) || stack.yields;
    bool spins = sample->polls || stack.in_spin_lock;
    /* A runtime also calls malloc and memcpy, which are work. */
    bool in_runtime = stack.runtime && (synchronises || spins || stack.kind == WAIT_OTHER);
    spins |= in_runtime && !sample->in_kernel &&
             sync_runtime_habit(stack.runtime->name) == RUNTIME_SPINS;
    if (!synchronises && !spins && !in_runtime)
        return WAIT_KIND_LIMIT;

    sample->activity = spins ? ACTIVITY_SPIN : ACTIVITY_OVERHEAD;
    if (wait_kind_infos[stack.kind].is_lock)
        return stack.kind;
    sample->in_runtime = in_runtime;
    if (in_runtime)
        return WAIT_KIND_LIMIT;
    if (sample->flags & EVENT_LOCKING)
        return WAIT_MUTEX;
    return sample->address ? stack.kind : WAIT_KIND_LIMIT;
}

void activity_assign(struct profile *profile)
{
    struct sorter sorter = {profile, {&profile->code}};
    for (uint32_t i = 0; i < profile->waits->len; i++)
        note_wait(&sorter, profile_wait(profile, i));

    g_autofree enum wait_kind *kinds = g_new(enum wait_kind, profile->samples->len + 1);
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        struct sample *sample = profile_sample(profile, i);
        kinds[i] = sample->count ? classify(&sorter, sample) : WAIT_KIND_LIMIT;
        if (kinds[i] != WAIT_KIND_LIMIT && wait_kind_infos[kinds[i]].is_lock && sample->address)
            vote_for_word(&sorter, thread_of(profile, sample->usage), sample->stack,
                          &sample->address, sample->count);
    }
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        struct sample *sample = profile_sample(profile, i);
        if (kinds[i] == WAIT_KIND_LIMIT)
            continue;
        struct wait wait = {
            .usage = sample->usage,
            .stack = sample->stack,
            .kernel_stack = sample->kernel_stack,
            .first_ns = sample->first_ns,
            .last_ns = sample->last_ns,
            .kind = kinds[i],
            .sample = i + 1,
        };
        if (kinds[i] != WAIT_KERNEL_LOCK)
            wait.address = sample->address ?: usual_word(&sorter, sample);
        g_array_append_val(profile->waits, wait);
        sample->wait = profile->waits->len;
    }
    sync_reader_deinit(&sorter.reader);
    pair_map_deinit(&sorter.waited_words);
    pair_map_deinit(&sorter.sites);
    ballot_deinit(&sorter.words);
    ballot_deinit(&sorter.turnouts);
}
