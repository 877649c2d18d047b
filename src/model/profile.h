/* A recording, added up: where each thread's time went, by state and by stack.
 *
 * The file is read once, and memory grows with the number of distinct threads, stacks and objects,
 * not with the number of events. A loaded profile does not change. */
#pragma once

#include "model/accesses.h"
#include "model/listings.h"
#include "model/steps.h"
#include "runtimes/futex.h"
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
    bool keeps_steps;
    bool keeps_bookmarks;
    /* A profile of all of the same file, with bookmarks, or NULL. It changes only the speed. */
    const struct profile *guide;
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

/* A thread's last wait on a futex, which is where a deadlock shows. */
struct last_wait {
    uint32_t wait; /* an index, plus one */
    uint32_t owner;
    uint64_t begin_ns;
    uint64_t end_ns;
};

struct effort {
    uint64_t cpu_ns;
    uint64_t wait_count;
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

    uint64_t born_ns; /* these two are within the time that counts */
    uint64_t ended_ns;
    struct last_wait last_wait;
    struct effort effort; /* in all of the recording */

    /* Where it came from, and stacks that may show its start routine. */
    uint32_t creation_stack;
    uint32_t first_stack;
    uint32_t deepest_stack;
    uint32_t deepest_depth;
    uint32_t maker;
    uint32_t last_usage;
    uint32_t ending_wait; /* an index plus one, from its wake until it runs */
};

#define NO_PLACE UINT32_MAX

/* The time of one thread or, with `splits_by_cpu`, of one thread on one CPU. */
struct usage {
    struct thread *thread;
    uint32_t cpu;
    uint32_t core; /* these two are NO_PLACE where the recording does not say */
    uint32_t socket;
    uint64_t state_ns[THREAD_BLOCKED + 1]; /* by enum thread_state; they add up to its lifetime */
    uint64_t wait_count;
    uint64_t sample_count;
    uint64_t sampled_ns; /* what its samples stood for before they were scaled */
};

enum activity {
    ACTIVITY_WORK,
    ACTIVITY_OVERHEAD,
    ACTIVITY_SPIN,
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
    uint64_t sampled_ns; /* before it was scaled */
    uint64_t address;    /* these two as in struct event_record */
    uint32_t flags;
    uint64_t first_ns;
    uint64_t last_ns;

    enum activity activity;
    bool polls;                       /* or yields: other spin may be the taking of a free lock */
    const struct object *synced_file; /* that the kernel is writing out for it, or NULL */
    bool in_runtime;                  /* a parallel one, whose threads wait for one another */
    uint32_t wait; /* the index, plus one, of the wait that has the object it is spent on */
};

/* A system call, less the arguments that do not say what it waits on. */
struct call {
    const char *name; /* "" for none */
    uint32_t file_type;
    enum call_target target;
    uint64_t argument;
    uint32_t traits; /* enum futex_trait */
    const char *file_name;
    uint64_t file_number;
    bool serves_requests;
    bool only_sleeps;
};

/* What was waited on: a lock or other word, a file, a thread or, failing those, a call from one
 * function. */
struct object {
    uint32_t id;
    enum wait_kind kind;
    const char *name;   /* "queue.lock", "/var/log/app.log", "mutex in serve" */
    const char *label;  /* the name, and what tells it from others of that name */
    const char *phrase; /* for a sentence: "mutex `queue.lock`" */
    const char *family; /* shared by the objects that one fix would mend: "shards[].mu" */

    uint64_t address; /* 0 unless it is a word */
    const struct data_name_record *data_name;
    const char *detail; /* what a library's lock guards; may be NULL */
    uint64_t wait_count;
    uint64_t wait_ns;
    uint64_t woken_count;          /* waits that a thread ended */
    const struct wait *example;    /* from its costliest function */
    const struct wait *usual_wake; /* ended by its commonest waker; NULL if no thread woke it */
    bool is_lock;
    bool is_spin_lock; /* its waiters spin for longer than they sleep */
    bool is_critical_section;
    bool has_two_threads;
    bool is_contended; /* so the CPU time that it takes is more than the price of an idle lock */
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
    uint64_t first_ns; /* when the first began */
    uint64_t last_ns;  /* when the last ended */
    uint32_t waker;    /* the thread that ended most of the waiting, if one did */
    uint64_t waker_lead_ns;
    uint32_t owner; /* the last that was seen */
    /* Not a wait at all, but the index plus one of a sample that is spent on the object. */
    uint32_t sample;

    enum wait_kind kind;
    enum wait_kind named_kind; /* what the functions on its stack suggest */
    bool is_rusts;             /* by those functions too */
    bool in_runtime;           /* a parallel one */
    bool in_critical;          /* an OpenMP critical section's lock */
    enum kernel_lock kernel_lock;
    uint32_t traits;  /* enum futex_trait, of all the waits from its stack */
    uint64_t address; /* of its word, or 0 */
    struct object *object;
    const struct frame *site;      /* the user's frame; NULL when unknown */
    const struct frame *lock_site; /* the same, past any wrapper of a lock */
    const char *reason;            /* the kernel function that blocked; NULL when unknown */
    uint32_t reason_stack;         /* the kernel stack up to that function */
};

struct profile {
    struct run_record run;
    bool has_end;
    struct end_record end;
    uint64_t dropped_ns; /* of the run, before the time 0 of this recording */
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

    struct load_record load; /* summed; the quota is the tightest */

    struct code code;
    struct steps steps;
    struct listings listings;
    struct accesses accesses;
    struct bookmarks *bookmarks; /* or NULL */
    GPtrArray *notes;            /* strings */
    GPtrArray *threads;          /* by id; 0 is NULL */
    GPtrArray *pools;
    GPtrArray *objects; /* by id, less one */
    GArray *data_names; /* struct data_name_record, with interned strings */
    GArray *calls;      /* 0 is "none" */
    GArray *marks;    /* struct mark_record: those within the time that counts, with whole pauses */
    GArray *topology; /* struct cpu_record */
    GArray *busy_ns;  /* by CPU */
    GArray *usages;
    GArray *samples;
    GArray *waits;
};

struct profile *profile_load(const char *path, const struct profile_options *options,
                             GError **error);
void profile_destroy(struct profile *profile);

struct object *profile_add_object(struct profile *profile);

static inline struct object *profile_object(const struct profile *profile, uint32_t id)
{
    return g_ptr_array_index(profile->objects, id - 1);
}

/* NULL for 0. */
static inline struct thread *profile_thread(const struct profile *profile, uint32_t id)
{
    return g_ptr_array_index(profile->threads, id);
}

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

/* What turns the weights of its events into CPU time. */
static inline double sample_scale(const struct sample *sample)
{
    return (double)sample->cpu_ns / (double)MAX(sample->sampled_ns, 1);
}

/* `waker` if it was seen to end such a wait, and 0 if that is only presumed. */
static inline uint32_t wait_seen_waker(const struct wait *wait, uint32_t waker)
{
    return wait->flags & EVENT_PRESUMED ? 0 : waker;
}

/* The thread that a join waited for, or NULL. */
static inline const struct thread *wait_awaited_thread(const struct profile *profile,
                                                       const struct wait *wait)
{
    return profile_thread(profile, wait->owner ?: wait_seen_waker(wait, wait->waker));
}

/* What ended it, or NULL if that is unknown. */
static inline const char *wait_waker_sort(const struct wait *wait)
{
    if (wait->flags & EVENT_PRESUMED)
        return NULL;
    if (wait->flags & EVENT_BY_INTERRUPT)
        return "interrupt";
    if (wait->flags & EVENT_BY_OUTSIDER)
        return "outsider";
    return wait->flags & WAIT_BY_THREAD ? "thread" : NULL;
}

/* A wait for a page, or a stop by a signal, has nothing to do with the call that it interrupts. */
static inline bool wait_is_on_file(const struct profile *profile, const struct wait *wait)
{
    return profile_call(profile, wait->call)->target == TARGET_DESCRIPTOR &&
           wait->kind != WAIT_PAGE_FAULT && wait->kernel_lock != KERNEL_LOCK_MEMORY_MAP &&
           !(wait->flags & EVENT_STOPPED);
}
