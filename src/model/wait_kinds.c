#include "model/wait_kinds.h"

#include "model/stacks.h"
#include "model/sync_stack.h"

static void classify(const struct profile *profile, struct sync_reader *reader, struct wait *wait)
{
    struct kernel_path path =
        sync_read_kernel_stack(reader, wait->kernel_stack, &wait->reason_stack);
    wait->site = stack_user_frame(&profile->code, wait->stack);
    wait->lock_site = stack_lock_site(&profile->code, wait->stack);
    wait->reason = path.count ? path.functions[0] : NULL;
    wait->kernel_lock = linux_kernel_lock(path);
    const struct call *call = profile_call(profile, wait->call);
    if (!wait->sample)
        wait->kind = wait->flags & EVENT_STOPPED ? WAIT_OTHER
                     : call->only_sleeps         ? WAIT_SLEEP
                                         : linux_wait_kind(call->name, call->file_type, path);
    if (wait->kind != WAIT_FUTEX && !wait->sample)
        return;
    struct sync_stack stack = sync_read_stack(reader, wait->stack);
    wait->named_kind = stack.kind;
    wait->is_rusts = stack.is_rusts;
    wait->in_runtime = stack.runtime != NULL;
    wait->in_critical = stack.in_critical;
}

static void copy_class(struct wait *wait, const struct wait *example)
{
    wait->kind = example->kind;
    wait->named_kind = example->named_kind;
    wait->is_rusts = example->is_rusts;
    wait->in_runtime = example->in_runtime;
    wait->in_critical = example->in_critical;
    wait->site = example->site;
    wait->lock_site = example->lock_site;
    wait->reason = example->reason;
    wait->reason_stack = example->reason_stack;
    wait->kernel_lock = example->kernel_lock;
}

static bool is_futex_call(const struct profile *profile, const struct wait *wait)
{
    return wait->kind == WAIT_FUTEX && profile_call(profile, wait->call)->target == TARGET_FUTEX;
}

/* One wait may expect 2 by chance, or find no owner, so all from one stack are judged together. */
static void refine_futexes(const struct profile *profile)
{
    g_autofree uint32_t *traits = g_new0(uint32_t, profile->code.stacks->len);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        if (!is_futex_call(profile, wait))
            continue;
        wait->traits = profile_call(profile, wait->call)->traits |
                       (wait->owner ? FUTEX_HAS_OWNER : 0) |
                       (wait->is_rusts ? FUTEX_NAMED_RUST : 0);
        traits[wait->stack] |= wait->traits;
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        if (!is_futex_call(profile, wait))
            continue;
        uint64_t word = profile_call(profile, wait->call)->argument;
        wait->traits = wait->stack >= STACK_FIRST_ID ? traits[wait->stack] : wait->traits;
        wait->kind = futex_kind(wait->named_kind, wait->traits, word);
        wait->address = word;
    }
}

void wait_kinds_assign(struct profile *profile)
{
    struct sync_reader reader = {&profile->code};
    struct pair_map examples = {
        0}; /* the first wait, plus one, with given stacks, call and flags */
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        uint64_t stacks = (uint64_t)wait->stack << 32 | wait->kernel_stack;
        uint64_t call = (uint64_t)wait->flags << 32 | wait->call;
        uint64_t known = wait->sample ? 0 : pair_map_get(&examples, stacks, call);
        if (known) {
            copy_class(wait, profile_wait(profile, (uint32_t)known - 1));
            continue;
        }
        classify(profile, &reader, wait);
        if (!wait->sample)
            pair_map_set(&examples, stacks, call, i + 1);
    }
    refine_futexes(profile);
    pair_map_deinit(&examples);
    sync_reader_deinit(&reader);
}
