#include "runtimes/futex.h"

#include <linux/futex.h>
#include <stddef.h>

enum {
    /* glibc's arenas but the first start on a multiple of this, and have their lock just after. */
    ARENA_ALIGNMENT = 64 << 20,
    ARENA_LOCK_OFFSET = 0x30,
    /* From a condition variable's reference counts, and from its inner lock, to its two words. */
    CONDVAR_COUNTS_DISTANCE = 24,
    CONDVAR_LOCK_DISTANCE = 8,
    RUST_READERS_WAITING = 1 << 30,
};

static uint32_t expectation(uint32_t value)
{
    if (value <= 3)
        return FUTEX_EXPECTS_0 << value;
    if (value == UINT32_MAX)
        return FUTEX_EXPECTS_ALL_ONES;
    if (value > INT32_MAX)
        return FUTEX_EXPECTS_NEGATIVE;
    return value & RUST_READERS_WAITING ? FUTEX_EXPECTS_RWLOCK : FUTEX_EXPECTS_SMALL;
}

uint32_t futex_traits(const uint64_t *arguments)
{
    uint32_t operation = (uint32_t)arguments[1];
    uint32_t command = operation & FUTEX_CMD_MASK;
    bool inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
    return (inherits ? FUTEX_INHERITS_PRIORITY : expectation((uint32_t)arguments[2])) |
           (operation & FUTEX_PRIVATE_FLAG ? 0 : FUTEX_IS_SHARED) |
           (command == FUTEX_WAIT_BITSET ? FUTEX_USES_BITSET : 0) |
           (operation & FUTEX_CLOCK_REALTIME ? FUTEX_USES_REALTIME : 0) |
           (arguments[2] & 1 ? FUTEX_EXPECTS_ODD : 0) | (arguments[3] ? FUTEX_HAS_TIMEOUT : 0);
}

static bool has_all(uint32_t traits, uint32_t wanted)
{
    return (traits & wanted) == wanted;
}

bool futex_is_lock_protocol(uint32_t traits)
{
    return (traits & FUTEX_EXPECTS_ANY) == FUTEX_EXPECTS_2;
}

bool futex_expects_one_value(uint32_t traits)
{
    uint32_t expected = traits & FUTEX_EXPECTS_ANY;
    return expected != FUTEX_EXPECTS_SMALL && __builtin_popcount(expected) == 1;
}

/* Rust waits with a bitset on the monotonic clock, and glibc only when it has a timeout. */
static bool is_rusts(uint32_t traits)
{
    return (traits & (FUTEX_USES_BITSET | FUTEX_USES_REALTIME | FUTEX_IS_SHARED)) ==
           FUTEX_USES_BITSET;
}

static bool is_in_arena(uint64_t address)
{
    return address % ARENA_ALIGNMENT == ARENA_LOCK_OFFSET;
}

static enum wait_kind kind_without_names(uint32_t traits, uint64_t address)
{
    if (traits & FUTEX_INHERITS_PRIORITY)
        return WAIT_MUTEX;
    if (has_all(traits, FUTEX_HAS_OWNER | FUTEX_IS_SHARED | FUTEX_USES_BITSET) &&
        !(traits & FUTEX_EXPECTS_3))
        return WAIT_JOIN;
    if (traits & FUTEX_HAS_OWNER)
        return traits & FUTEX_USES_BITSET ? WAIT_RWLOCK : WAIT_MUTEX;
    if (futex_is_lock_protocol(traits) && is_in_arena(address))
        return WAIT_ALLOCATOR;
    if (is_rusts(traits) && futex_is_lock_protocol(traits))
        return WAIT_MUTEX;
    return is_rusts(traits) && traits & FUTEX_EXPECTS_RWLOCK ? WAIT_RWLOCK : WAIT_FUTEX;
}

enum wait_kind futex_kind(enum wait_kind named, uint32_t traits, uint64_t address)
{
    /* A wait on a condition variable ends by taking its mutex again, which may be another wait. */
    bool retakes_mutex = !(traits & FUTEX_USES_BITSET) &&
                         (traits & FUTEX_HAS_OWNER || futex_is_lock_protocol(traits));
    if (named == WAIT_CONDVAR && (retakes_mutex || traits & FUTEX_INHERITS_PRIORITY))
        return WAIT_MUTEX;
    return named != WAIT_OTHER ? named : kind_without_names(traits, address);
}

/* A reader expects the lock's state, and a writer a count of wakes in the word after it. */
static uint64_t rust_main_word(enum wait_kind kind, uint32_t traits, uint64_t address)
{
    bool reads = traits & (FUTEX_EXPECTS_RWLOCK | FUTEX_EXPECTS_NEGATIVE | FUTEX_EXPECTS_ALL_ONES);
    return kind == WAIT_RWLOCK && !reads ? address - sizeof(uint32_t) : address;
}

/* This is how glibc waits on a condition variable or on a semaphore, which has only one word. */
static bool may_be_condvar(uint32_t traits)
{
    return has_all(traits, FUTEX_USES_BITSET | FUTEX_USES_REALTIME) &&
           (traits & FUTEX_EXPECTS_ANY) == FUTEX_EXPECTS_0;
}

uint64_t futex_main_word(enum wait_kind kind, uint32_t traits, uint64_t address)
{
    if (traits & (FUTEX_NAMED_RUST | FUTEX_EXPECTS_RWLOCK) && is_rusts(traits))
        return rust_main_word(kind, traits, address);
    if (kind == WAIT_CONDVAR && !(traits & FUTEX_USES_BITSET) && traits & FUTEX_EXPECTS_ANY)
        address += traits & FUTEX_EXPECTS_ODD ? CONDVAR_COUNTS_DISTANCE : CONDVAR_LOCK_DISTANCE;
    bool has_two_words = kind == WAIT_CONDVAR || kind == WAIT_RWLOCK || kind == WAIT_BARRIER ||
                         (kind == WAIT_FUTEX && may_be_condvar(traits));
    return has_two_words ? address & ~UINT64_C(7) : address;
}

struct word_reach futex_reach(enum wait_kind kind)
{
    /* In glibc's layouts, which cover Rust's. */
    static const struct word_reach reaches[WAIT_KIND_LIMIT] = {
        [WAIT_CONDVAR] = {40, 4},
        [WAIT_RWLOCK] = {8, 4},
        [WAIT_BARRIER] = {0, 16},
    };
    return reaches[kind];
}

const char *futex_detail(enum wait_kind kind, uint64_t address)
{
    return kind == WAIT_ALLOCATOR && is_in_arena(address) ? "a thread's arena" : NULL;
}
