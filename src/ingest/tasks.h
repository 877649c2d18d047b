/* The live threads and processes, and the events that happen to them.
 *
 * A collector knows a task by a key of its own, which in a PID namespace is not the id that the
 * user sees. The kernel's reports of mappings and names use the latter. */
#pragma once

#include "ingest/address_space.h"
#include "ingest/ingest.h"

enum {
    TASK_NAME_SIZE = 16
};

/* A thread as the others in its PID namespace know it. */
struct own_id {
    uint32_t namespace_key; /* 0 for the recorder's */
    uint32_t tid;
};

struct process {
    uint32_t id;
    uint32_t key;
    uint32_t pid;
    char name[TASK_NAME_SIZE];
    struct own_id own_id; /* of its first thread */
    GQueue threads;
    struct address_space space;
    uint32_t exec_count;  /* the kernel's, as far as it has reported them */
    bool reports_missing; /* of its mappings, so /proc has to be asked */
    uint64_t mappings_read_ns;
    /* The collector's name for the arrangement of code that it last walked a stack in; one that it
     * went on using after code was replaced; and how often that has happened. */
    uint64_t layout;
    uint64_t stale_layout;
    uint32_t stale_count;
    GArray *shared_regions; /* these three belong to regions.c */
    uint64_t regions_due_ns;
    struct heap *declared_blocks;
    struct heap *heap; /* belongs to allocations.c */
};

struct thread {
    uint32_t id; /* 0 before the recording starts */
    uint32_t key;
    uint32_t tid;
    _Alignas(uint64_t) struct own_id own_id; /* is hashed as one number */
    char name[TASK_NAME_SIZE];
    struct process *process;
    GList link;
    uint32_t allowed_cpus;
    uint32_t creation_stack;
    enum thread_state state;
    uint64_t arrived_ns;   /* when it last got a CPU */
    uint64_t left_ns;      /* when it last left one */
    uint64_t cpu_clock_ns; /* its CPU clock then */
    int64_t unreported_adjust_ns;
    uint64_t sampled_ns;
    uint64_t block_count;
    uint32_t cpu;
    uint32_t stack; /* these five say where it is blocked */
    uint32_t kernel_stack;
    uint32_t call;
    uint32_t wait_flags;
    uint32_t awaited_owner;
    bool has_moved_in_pause;
    struct open_calls *open_calls; /* belongs to allocations.c */
};

struct thread_report {
    uint64_t time_ns;
    uint32_t cpu;
    uint32_t key;
    uint32_t tid;
    struct own_id own_id;
    uint32_t process_key;
    uint32_t pid;
    const char *name; /* at most TASK_NAME_SIZE bytes, perhaps without an end */
    uint32_t exec_count;
    uint32_t allowed_cpus;
    uint64_t cpu_clock_ns;
    struct thread *maker; /* NULL unless it is new */
    uint32_t maker_stack;
};

void tasks_init(struct ingest *ingest);
void tasks_deinit(struct ingest *ingest);
/* Writes every live thread with its state, at the start of a segment. */
void tasks_declare_all(struct ingest *ingest);

/* NULL when there is none. */
static inline struct thread *tasks_find_thread(struct ingest *ingest, uint32_t key)
{
    if (key == 0)
        return NULL;
    struct thread **recent = &ingest->recent_threads[key % RECENT_THREAD_COUNT];
    if (!*recent || (*recent)->key != key)
        *recent = g_hash_table_lookup(ingest->threads, GUINT_TO_POINTER(key));
    return *recent;
}

/* Unknown if events may have been lost since it was last heard of. */
static inline enum thread_state tasks_known_state(const struct ingest *ingest,
                                                  const struct thread *thread)
{
    return MAX(thread->arrived_ns, thread->left_ns) >= ingest->last_gap_ns ? thread->state
                                                                           : THREAD_UNKNOWN;
}

/* The recording's id for the live thread that `asker` knows as `tid`, or 0. */
uint32_t tasks_thread_known_to(struct ingest *ingest, const struct thread *asker, uint32_t tid);
/* From /proc, through any of its threads that has not ended. */
void tasks_read_mappings(struct process *process);
/* Fills `pids` with those of up to `limit` live processes, and returns how many. */
size_t tasks_list_pids(const struct ingest *ingest, pid_t *pids, size_t limit);
struct process *tasks_find_process(const struct ingest *ingest, uint32_t pid);

void tasks_add_thread(struct ingest *ingest, const struct thread_report *report);
/* Its next event, at this time, tells a state that it was found in and not one that it enters. */
void tasks_disclaim_past(struct ingest *ingest, const struct thread *thread, uint64_t time_ns);
/* For one that is no longer followed. */
void tasks_end_process(struct ingest *ingest, uint32_t pid);
void tasks_rename(struct ingest *ingest, uint32_t tid, const char *name);
void tasks_set_allowed_cpus(struct ingest *ingest, struct thread *thread, uint32_t count);
void tasks_exec(struct ingest *ingest, uint64_t time_ns, uint32_t cpu, uint32_t pid,
                const char *name);
/* The recording starts when the first exec maps its program. Until then, the kernel is still
 * freeing the process's copy of the recorder. */
void tasks_note_mapping(struct ingest *ingest, uint64_t time_ns);
/* They are read from /proc when they are next needed. */
void tasks_forget_mappings(struct process *process);
/* Some reports of mappings were lost, and it is not known whose. */
void tasks_distrust_mappings(struct ingest *ingest);
/* Catches up through /proc with an exec that the kernel did not report, as of a setuid program. */
void tasks_check_exec_count(struct ingest *ingest, struct thread *thread, uint32_t exec_count);

/* A run, preempt, block, exit, wake or sample, whose `thread`, `other` and `cpu_adjust_ns` this
 * fills in. `other` may be NULL. `cpu_clock_ns` is that of a thread that leaves its CPU. */
void tasks_add_event(struct ingest *ingest, struct event_record *event, struct thread *thread,
                     struct thread *other, uint64_t cpu_clock_ns);
