/* Where the owner of a futex's lock is kept. BPF uses this too, so it needs no C library. */
#pragma once

#include <linux/types.h>

enum {
    OWNER_COMMAND_MASK = 0x7f,
    OWNER_PRIVATE_FLAG = 0x80,
    OWNER_COMMAND_WAIT = 0,
    OWNER_COMMAND_LOCK_PI = 6,
    OWNER_COMMAND_WAIT_BITSET = 9,
    OWNER_COMMAND_LOCK_PI2 = 13,
    OWNER_ID_MASK = 0x3fffffff,
    /* glibc's values of a contended mutex and of a read-write lock that a writer has. */
    CONTENDED_MUTEX = 2,
    WRITTEN_RWLOCK = 3,
    MUTEX_OWNER_OFFSET = 8,
    RWLOCK_WRITER_OFFSET = 16, /* from the pair of words that are waited on */
};

/* A thread id, under OWNER_ID_MASK, is the word at `address` or, if that is 0, `value`. */
struct owner_place {
    __u64 address;
    __u32 value;
};

/* For a wait with these first three arguments: where glibc keeps the owner of such a lock, or the
 * target of a join. It may be anything else. An unlock clears the owner before it wakes anyone. */
static inline __attribute__((always_inline, unused)) struct owner_place
futex_owner_place(__u64 word, __u32 operation, __u32 value)
{
    __u32 command = operation & OWNER_COMMAND_MASK;
    if (command == OWNER_COMMAND_WAIT && value == CONTENDED_MUTEX)
        return (struct owner_place){word + MUTEX_OWNER_OFFSET, 0};
    if (command == OWNER_COMMAND_WAIT_BITSET && value == WRITTEN_RWLOCK)
        return (struct owner_place){(word & ~7ULL) + RWLOCK_WRITER_OFFSET, 0};
    if (command == OWNER_COMMAND_LOCK_PI || command == OWNER_COMMAND_LOCK_PI2)
        return (struct owner_place){word, 0};
    return (struct owner_place){0, operation & OWNER_PRIVATE_FLAG ? 0 : value};
}
