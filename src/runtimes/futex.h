/* What the arguments of a futex call say about the object behind it, in glibc and Rust. */
#pragma once

#include <stdint.h>

#include "runtimes/wait_kind.h"

/* What a call has in common with the other waits of its sort. Several can be set at once for the
 * calls that were made from one stack. */
enum futex_trait {
    FUTEX_EXPECTS_0 = 1 << 0,
    FUTEX_EXPECTS_1 = 1 << 1,
    FUTEX_EXPECTS_2 = 1 << 2,
    FUTEX_EXPECTS_3 = 1 << 3,
    FUTEX_EXPECTS_SMALL = 1 << 4,  /* any other that may be a count or a thread id */
    FUTEX_EXPECTS_RWLOCK = 1 << 5, /* Rust's state of a lock that readers wait for */
    FUTEX_EXPECTS_NEGATIVE = 1 << 6,
    FUTEX_EXPECTS_ALL_ONES = 1 << 7,
    FUTEX_EXPECTS_ANY = (1 << 8) - 1,

    FUTEX_IS_SHARED = 1 << 8, /* between processes */
    FUTEX_USES_BITSET = 1 << 9,
    FUTEX_USES_REALTIME = 1 << 10,
    FUTEX_INHERITS_PRIORITY = 1 << 11,
    FUTEX_HAS_TIMEOUT = 1 << 12,
    FUTEX_EXPECTS_ODD = 1 << 13,
    FUTEX_HAS_OWNER = 1 << 14,  /* a thread's id was where glibc keeps one */
    FUTEX_NAMED_RUST = 1 << 15, /* by the functions on its stack */
};

/* `arguments` are the call's first four. */
uint32_t futex_traits(const uint64_t *arguments);

/* `named` is the kind that the functions on the stack suggest, or WAIT_OTHER. */
enum wait_kind futex_kind(enum wait_kind named, uint32_t traits, uint64_t address);

/* One address for all the words of an object. */
uint64_t futex_main_word(enum wait_kind kind, uint32_t traits, uint64_t address);

/* How far before and after an object's main word the others lie that its functions write. */
struct word_reach {
    uint32_t before;
    uint32_t after;
};
struct word_reach futex_reach(enum wait_kind kind);

/* What a library's lock guards, where its address says so; otherwise NULL. */
const char *futex_detail(enum wait_kind kind, uint64_t address);

/* Whether waits with these traits are those of the usual hand-made lock: 2 means "contended". */
bool futex_is_lock_protocol(uint32_t traits);
/* Whether they all expect the same value, as those for any lock do. */
bool futex_expects_one_value(uint32_t traits);
