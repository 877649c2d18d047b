/* What can be learnt about a futex only at the moment when a thread blocks on it. */
#pragma once

#include "collect/kernel/ring.bpf.h"
#include "runtimes/futex_owner.h"

enum {
    /* Keeps a program with endless new locks from paying for a copy of its stack on each wait. */
    INSPECTIONS_PER_DRAIN = 32,
};

/* The recorder checks that the result is a thread's id. */
INLINE __u32 find_owner(const struct pt_regs *registers, struct task_struct *task, bool is_other)
{
    struct owner_place place = futex_owner_place(
        call_argument(registers, 0), call_argument(registers, 1), call_argument(registers, 2));
    __u32 owner = place.value;
    if (place.address)
        read_user(&owner, sizeof owner, place.address, task, is_other);
    return owner & OWNER_ID_MASK;
}

/* Whether to send a copy of this stack, in which the recorder looks for the futex's name. */
INLINE bool should_inspect(struct channel *channel, __u64 stack_key, __u64 address)
{
    __u64 key = mix(stack_key, address);
    __u64 *slot = &channel->inspected[key >> 32 & (INSPECTED_COUNT - 1)];
    if (*slot == key || channel->inspections_since_drain >= INSPECTIONS_PER_DRAIN)
        return false;
    *slot = key;
    channel->inspections_since_drain++;
    return true;
}
