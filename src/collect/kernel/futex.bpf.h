/* What can be learnt about a futex only at the moment when a thread blocks on it. */
#pragma once

#include "collect/kernel/ring.bpf.h"

enum {
    FUTEX_COMMAND_MASK = 0x7f,
    FUTEX_PRIVATE = 0x80,
    COMMAND_WAIT = 0,
    COMMAND_LOCK_PI = 6,
    COMMAND_WAIT_BITSET = 9,
    COMMAND_LOCK_PI2 = 13,
    OWNER_MASK = 0x3fffffff,
    /* glibc's values of a contended mutex and of a read-write lock that a writer has. */
    CONTENDED_MUTEX = 2,
    WRITTEN_RWLOCK = 3,
    MUTEX_OWNER_OFFSET = 8,
    RWLOCK_WRITER_OFFSET = 16, /* from the pair of words that are waited on */
    /* Keeps a program with endless new locks from paying for a copy of its stack on each wait. */
    INSPECTIONS_PER_DRAIN = 32,
};

/* The thread id that is where glibc keeps the owner of such a lock, or the target of a join. The
 * recorder checks that it is one. An unlock clears the owner before it wakes anyone. */
INLINE __u32 find_owner(const struct pt_regs *registers, struct task_struct *task, bool is_other)
{
    __u32 command = registers->si & FUTEX_COMMAND_MASK;
    __u32 value = registers->dx;
    __u64 address = registers->di;
    if (command == COMMAND_WAIT && value == CONTENDED_MUTEX)
        address += MUTEX_OWNER_OFFSET;
    else if (command == COMMAND_WAIT_BITSET && value == WRITTEN_RWLOCK)
        address = (address & ~7ULL) + RWLOCK_WRITER_OFFSET;
    else if (command != COMMAND_LOCK_PI && command != COMMAND_LOCK_PI2)
        return registers->si & FUTEX_PRIVATE ? 0 : value & OWNER_MASK;
    __u32 owner = 0;
    read_user(&owner, sizeof owner, address, task, is_other);
    return owner & OWNER_MASK;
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
