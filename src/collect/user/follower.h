/* The two ways in which the user collector follows threads: by perf events, or by polling /proc. */
#pragma once

#include "base/units.h"
#include "collect/user/story.h"

#define LONGEST_REST_NS (40 * NS_PER_MS)

enum {
    /* So that looking at threads takes about 3% of a CPU, however many there are. */
    REST_FACTOR = 30
};

/* The time from one round to the next, when the last one's looks took `cost_ns`. */
static inline uint64_t follower_rest_ns(uint64_t cost_ns, uint64_t least_ns)
{
    return CLAMP(REST_FACTOR * cost_ns, least_ns, LONGEST_REST_NS);
}

/* A follower's own struct begins with this. */
struct follower {
    const struct follower_methods *methods;
    uint32_t measures; /* enum measure */
    uint32_t rate_hz;
    char **environment; /* for the program, or NULL */
};

struct follower_methods {
    /* `is_new` says that the process has not yet run the program. */
    bool (*follow)(struct follower *follower, pid_t pid, bool is_new, GError **error);
    void (*take_census)(struct follower *follower, pid_t pid);
    /* Forgets a process, and any that it starts from now on. */
    void (*release)(struct follower *follower, pid_t pid);
    /* Tells the story up to `watermark_ns`. Returns how soon that should be done again. */
    uint64_t (*advance)(struct follower *follower, uint64_t watermark_ns);
    void (*sample)(struct follower *follower, bool is_wanted);
    /* Stops watching, and notes what was missed. */
    void (*stop)(struct follower *follower);
    void (*destroy)(struct follower *follower);
};

/* Exact switches, and timer samples of user code. What fills up makes `epoll_fd` readable. On
 * failure errno is ENOMEM if only locked memory is lacking. */
struct follower *perf_follower_create(struct story *story, uint32_t rate_hz, int epoll_fd,
                                      GError **error);
/* Estimated switches and, for a new process, samples from the preloaded sampler. Call it as the
 * user. */
struct follower *proc_follower_create(struct story *story, uint32_t rate_hz, bool preloads);
