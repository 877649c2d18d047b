/* A recording, added up: where each thread's time went, by state and by stack.
 *
 * The file is read once, and memory grows with the number of distinct threads, stacks and objects,
 * not with the number of events. A loaded profile does not change. */
#pragma once

#include "model/code.h"
#include "model/listings.h"
#include "runtimes/linux.h"

/* A thread with few samples is scaled together with its likes. This says how far they reach, so
 * that a table of threads or processes shows each with its own CPU time. */
enum likeness {
    LIKES_ANYWHERE,
    LIKES_IN_PROCESS,
    LIKES_NONE,
};

struct profile_options {
    uint64_t from_ns; /* only the time from here to `to_ns` counts */
    uint64_t to_ns;
    enum likeness likeness;
    bool splits_by_cpu;
    bool keeps_listings;
    /* Called for each chunk with the share of the file that has been read. May be NULL. */
    void (*on_progress)(void *context, double share);
    void *context;
};

struct pool {
    uint32_t id;
    const char *label; /* "worker-#/serve": the threads' name, then their routine if it is known */
    const char *name;
    const char *stem;               /* the name less digits */
    const struct function *routine; /* NULL for a main thread, and when unknown */
    const char *routine_name;       /* for a closure's starter, that of the closure; may be NULL */
};

struct thread {
    uint32_t id;
    uint32_t process;
    uint32_t pid;
    uint32_t tid;
    const char *name; /* these two are the last that it had */
    const char *process_name;
    const struct pool *pool;
    uint32_t allowed_cpus; /* the last that it had; 0 when unknown */

    /* Where it came from, and stacks that may show its start routine. */
    uint32_t creation_stack;
    uint32_t first_stack;
    uint32_t deepest_stack;
    uint32_t deepest_depth;
    uint32_t last_usage;
};

/* The time of one thread or, with `splits_by_cpu`, of one thread on one CPU. */
struct usage {
    struct thread *thread;
    uint32_t cpu;
    uint64_t state_ns[THREAD_BLOCKED + 1]; /* by enum thread_state; they add up to its lifetime */
    uint64_t wait_count;
    uint64_t sample_count;
    uint64_t sampled_ns; /* what its samples stood for before they were scaled */
};

/* The samples of one usage with the same stacks. Together, samples hold all the CPU time: what none
 * stands for is in ones with a count of 0 and code.not_sampled_stack. */
struct sample {
    uint32_t usage;
    uint32_t stack;
    uint32_t kernel_stack;
    bool in_kernel;
    uint64_t count;
    uint64_t cpu_ns;
};

/* A system call, less the arguments that do not say what it waits on. */
struct call {
    const char *name; /* "" for none */
    uint32_t file_type;
    enum call_target target;
    uint64_t argument;
};

/* What was waited on: a futex, a descriptor or, failing those, a call from one function. */
struct object {
    uint32_t id;
    const char *label; /* "futex 0x7f10 (pid 12)" */
    const char *name;  /* "0x7f10" */
    const char
        *brief; /* enough beside its kind and site: the name, and the pid if there are several */
};

/* Beside the flags of enum event_flag: a recorded thread ended the wait, with or without a stack.
 */
#define WAIT_BY_THREAD (1U << 31)

/* The waits of one usage with the same stacks, call and waker's stack. */
struct wait {
    uint32_t usage;
    uint32_t stack;
    uint32_t kernel_stack;
    uint32_t call;
    uint32_t waker_stack;
    uint32_t flags; /* enum event_flag */
    uint64_t count;
    uint64_t open_count; /* that began before the recording or outlasted it */
    uint64_t wait_ns;
    uint64_t longest_ns;

    enum wait_kind kind;
    const struct object *object;
    const struct frame *site; /* the user's frame; NULL when unknown */
    const char *reason;       /* the kernel function that blocked; NULL when unknown */
    uint32_t reason_stack;    /* the kernel stack up to that function */
};

struct profile {
    struct run_record run;
    bool has_end;
    struct end_record end;
    uint64_t recorded_from_ns;
    uint64_t recorded_to_ns;
    uint64_t from_ns; /* the part of that which counts */
    uint64_t to_ns;

    uint64_t event_count;
    uint64_t scheduler_event_count; /* switches and wakes */
    uint64_t lost_event_count;
    bool ends_in_gap;                             /* so more were lost than were counted */
    uint64_t stack_count_by_root[STACK_FIRST_ID]; /* of events' user stacks */
    uint32_t process_count;
    uint32_t cpus;   /* that the program's threads may run on; 0 when unknown */
    uint64_t gap_ns; /* during which events were being lost */

    struct code code;
    struct listings listings;
    GPtrArray *notes;   /* strings */
    GPtrArray *threads; /* by id; 0 is NULL */
    GPtrArray *pools;
    GPtrArray *objects;
    GArray *calls;   /* 0 is "none" */
    GArray *busy_ns; /* by CPU */
    GArray *usages;
    GArray *samples;
    GArray *waits;
};

struct profile *profile_load(const char *path, const struct profile_options *options,
                             GError **error);
void profile_destroy(struct profile *profile);

static inline struct usage *profile_usage(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->usages, struct usage, index);
}

static inline struct sample *profile_sample(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->samples, struct sample, index);
}

static inline struct wait *profile_wait(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->waits, struct wait, index);
}

static inline const struct call *profile_call(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->calls, struct call, index);
}

static inline bool profile_measures(const struct profile *profile, enum measure measure)
{
    return profile->run.measures & measure;
}
