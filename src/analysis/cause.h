/* What core time is charged to. */
#pragma once

#include <stdbool.h>

/* id, name, what a prediction assumes, or NULL for a cause that is never a finding */
#define CAUSES(X)                                                                                  \
    X(EFFECTIVE, "effective", NULL)                                                                \
    X(LOCK, "lock", "With no lock")                                                                \
    X(SERIAL, "serial", "In parallel")                                                             \
    X(IMBALANCE, "imbalance", "With even shares")                                                  \
    X(IO, "io", "Without the wait")                                                                \
    X(SLEEP, "sleep", "Without it")                                                                \
    X(SPIN, "spin", "Without it")                                                                  \
    X(OVERHEAD, "overhead", "Without it")                                                          \
    X(OVERSUBSCRIPTION, "oversubscription", "Without it")                                          \
    X(FALSE_SHARING, "false_sharing", "Apart")                                                     \
    X(TRUE_SHARING, "true_sharing", "Sharded")                                                     \
    X(MEMORY_STALL, "memory_stall", "From the cache")                                              \
    X(PREEMPTED, "preempted", "With all its CPUs")                                                 \
    X(THROTTLED, "throttled", "Without the quota")                                                 \
    X(DEADLOCK, "deadlock", "")                                                                    \
    X(NO_WORK, "no_work", NULL)                                                                    \
    X(UNKNOWN, "unknown", NULL)                                                                    \
    X(UNUSED, "unused", NULL)

#define CAUSE_ID(id, name, assumption) CAUSE_##id,
enum cause {
    CAUSES(CAUSE_ID) CAUSE_LIMIT
};

struct cause_info {
    const char *name;
    const char *assumption;
};

extern const struct cause_info cause_infos[CAUSE_LIMIT];

/* What is charged to these is an upper bound: an access takes some time even from the cache. */
static inline bool cause_is_stall(enum cause cause)
{
    return cause >= CAUSE_FALSE_SHARING && cause <= CAUSE_MEMORY_STALL;
}
