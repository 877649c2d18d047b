/* What each thread and each CPU did at every instant, in memory: about 25 bytes an event. */
#pragma once

#include "analysis/account.h"

/* id, name, what it means */
#define SPAN_KINDS(X)                                                                              \
    X(RUNNING, "running", "on a CPU")                                                              \
    X(SPINNING, "spinning", "on a CPU, but busy waiting")                                          \
    X(READY, "ready", "runnable but without a CPU")                                                \
    X(LOCK, "lock", "waiting for a lock")                                                          \
    X(SIGNAL, "thread", "waiting for another thread or process")                                   \
    X(IO, "I/O", "waiting for a file, pipe, socket or page")                                       \
    X(SLEEP, "sleep", "sleeping")                                                                  \
    X(OTHER, "other", "waiting for something else, or stopped")                                    \
    X(UNKNOWN, "unknown", "events were lost")

#define SPAN_KIND_ID(id, name, help) SPAN_##id,
enum span_kind {
    SPAN_KINDS(SPAN_KIND_ID) SPAN_KIND_LIMIT
};

struct span_kind_info {
    const char *name;
    const char *help;
};

extern const struct span_kind_info span_kind_infos[SPAN_KIND_LIMIT];

/* A state of a thread is cut into several of these at its samples, and where the critical path
 * comes or goes. */
struct span {
    uint64_t end_ns;
    /* On a thread's track, the wait or the sample, as an index plus one, or 0. On a CPU's, the
     * span's length, since those have idle time between them. */
    uint32_t detail;
    /* The waker of a wait, or the CPU of a run. On a CPU's track, the thread. */
    uint32_t other : 26;
    uint32_t kind : 4; /* enum span_kind */
    uint32_t is_critical : 1;
    uint32_t continues : 1; /* the next span is of the same state */
};

struct track {
    struct span *spans; /* in time order */
    size_t count;
    uint64_t begin_ns;
    bool is_cpu;
};

struct timeline {
    const struct profile *profile;
    struct track *threads; /* by id */
    struct track *cpus;    /* by number */
    uint32_t cpu_limit;
};

/* The profile must have steps, and outlive it. */
struct timeline *timeline_create(const struct profile *profile, GError **error);
void timeline_destroy(struct timeline *timeline);

/* The index of the first span that ends after `time_ns`, or the count. */
size_t track_find(const struct track *track, uint64_t time_ns);

static inline uint64_t track_span_begin(const struct track *track, size_t index)
{
    if (track->is_cpu)
        return track->spans[index].end_ns - track->spans[index].detail;
    return index ? track->spans[index - 1].end_ns : track->begin_ns;
}

static inline bool span_is_on_cpu(const struct span *span)
{
    return span->kind <= SPAN_SPINNING;
}

static inline bool span_is_wait(const struct span *span)
{
    return span->kind > SPAN_READY && span->kind < SPAN_UNKNOWN;
}
