#include "ingest/tasks.h"

#include "base/units.h"
#include "ingest/allocations.h"
#include "ingest/pauses.h"
#include "ingest/standing_waits.h"

/* The scheduler reads its clock a little before the tracepoints do. A CPU clock that gains more
 * than this on the wall clock is not the same thread's. */
#define CLOCK_SLACK_NS (10 * NS_PER_MS)

/* Adjustments are mostly noise, which would take a fifth of a recording. They are saved up until
 * they reach this part of the thread's CPU time, or this much. */
#define NEGLIGIBLE_ADJUST_DIVISOR 1024
#define NEGLIGIBLE_ADJUST_NS (10 * NS_PER_US)

static void process_destroy(void *pointer)
{
    struct process *process = pointer;
    address_space_deinit(&process->space);
    g_clear_pointer(&process->shared_regions, g_array_unref);
    g_clear_pointer(&process->heap, heap_destroy);
    g_clear_pointer(&process->declared_blocks, heap_destroy);
    g_free(process);
}

static void thread_destroy(void *pointer)
{
    struct thread *thread = pointer;
    g_free(thread->open_calls);
    g_free(thread);
}

void tasks_init(struct ingest *ingest)
{
    ingest->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_destroy);
    ingest->threads_by_tid = g_hash_table_new(NULL, NULL);
    ingest->threads_by_own_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    ingest->processes = g_hash_table_new_full(NULL, NULL, NULL, process_destroy);
    ingest->processes_by_pid = g_hash_table_new(NULL, NULL);
}

void tasks_deinit(struct ingest *ingest)
{
    g_hash_table_unref(ingest->threads);
    g_hash_table_unref(ingest->threads_by_tid);
    g_hash_table_unref(ingest->threads_by_own_id);
    g_hash_table_unref(ingest->processes);
    g_hash_table_unref(ingest->processes_by_pid);
    pair_map_deinit(&ingest->lock_owners);
}

struct process *tasks_find_process(const struct ingest *ingest, uint32_t pid)
{
    return g_hash_table_lookup(ingest->processes_by_pid, GUINT_TO_POINTER(pid));
}

void tasks_read_mappings(struct process *process)
{
    const GList *link = process->threads.head;
    while (link && !address_space_read(&process->space, ((const struct thread *)link->data)->tid))
        link = link->next;
}

uint32_t tasks_thread_known_to(struct ingest *ingest, const struct thread *asker, uint32_t tid)
{
    if (asker->own_id.namespace_key) {
        const struct thread wanted = {.own_id = {asker->own_id.namespace_key, tid}};
        const struct thread *found = g_hash_table_lookup(ingest->threads_by_own_id, &wanted.own_id);
        return found ? found->id : 0;
    }
    /* Outside a PID namespace, a thread's key is that id. */
    const struct thread *thread = tasks_find_thread(ingest, tid);
    if (tid && (!thread || thread->tid != tid))
        thread = g_hash_table_lookup(ingest->threads_by_tid, GUINT_TO_POINTER(tid));
    return thread ? thread->id : 0;
}

size_t tasks_list_pids(const struct ingest *ingest, pid_t *pids, size_t limit)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ingest->processes_by_pid);
    size_t count = 0;
    for (void *pid; count < limit && g_hash_table_iter_next(&iterator, &pid, NULL);)
        pids[count++] = (pid_t)GPOINTER_TO_UINT(pid);
    return count;
}

static void copy_name(char *destination, const char *name)
{
    size_t length = strnlen(name, TASK_NAME_SIZE - 1);
    memcpy(destination, name, length);
    destination[length] = '\0';
}

static void declare(struct ingest *ingest, struct thread *thread, bool with_state)
{
    if (!ingest->started)
        return;
    struct process *process = thread->process;
    if (thread->id == 0)
        thread->id = ++ingest->thread_count;
    if (process->id == 0)
        process->id = ++ingest->process_count;
    struct thread_record row = {thread->id,
                                process->id,
                                process->pid,
                                thread->tid,
                                thread->name,
                                process->name,
                                .allowed_cpus = thread->allowed_cpus};
    if (with_state) {
        row.start_state =
            1 + (thread->has_moved_in_pause ? THREAD_UNKNOWN : tasks_known_state(ingest, thread));
        row.cpu = thread->cpu;
        row.stack = thread->stack;
        row.kernel_stack = thread->kernel_stack;
        row.call = thread->call;
        row.flags = thread->wait_flags;
        row.owner = thread->awaited_owner;
        row.creation_stack = thread->creation_stack;
    }
    recording_batch_add(ingest->batch, TABLE_THREADS, &row);
}

static void carry(struct ingest *ingest, struct thread *thread)
{
    struct dictionary *dictionary = &ingest->dictionary;
    thread->stack = dictionary_carry_stack(dictionary, thread->stack);
    thread->kernel_stack = dictionary_carry_stack(dictionary, thread->kernel_stack);
    thread->creation_stack = dictionary_carry_stack(dictionary, thread->creation_stack);
    thread->call = dictionary_carry_call(dictionary, thread->call);
    standing_waits_carry(ingest, thread);
}

static int compare_oldest_first(const void *first, const void *second)
{
    uint32_t first_id = ((const struct thread *)first)->id;
    uint32_t second_id = ((const struct thread *)second)->id;
    return (first_id > second_id) - (first_id < second_id);
}

/* A row may name an owner only once every thread has had one. */
void tasks_declare_all(struct ingest *ingest)
{
    g_autoptr(GList) threads =
        g_list_sort(g_hash_table_get_values(ingest->threads), compare_oldest_first);
    for (const GList *link = threads; link; link = link->next) {
        struct thread *thread = link->data;
        carry(ingest, thread);
        declare(ingest, thread, !thread->awaited_owner);
    }
    for (const GList *link = threads; link; link = link->next) {
        struct thread *thread = link->data;
        if (thread->awaited_owner)
            declare(ingest, thread, true);
    }
    pair_map_deinit(&ingest->lock_owners);
}

/* An id can be given out again before its last owner has left its CPU. */
static void forget_id(GHashTable *table, uint32_t id, const void *owner)
{
    if (g_hash_table_lookup(table, GUINT_TO_POINTER(id)) == owner)
        g_hash_table_remove(table, GUINT_TO_POINTER(id));
}

static void remove_thread(struct ingest *ingest, struct thread *thread)
{
    struct process *process = thread->process;
    /* The kernel takes a process's probes out once its first thread has ended. */
    if (process->heap && thread->key == process->key)
        allocations_forget(process);
    g_queue_unlink(&process->threads, &thread->link);
    ingest->recent_threads[thread->key % RECENT_THREAD_COUNT] = NULL;
    forget_id(ingest->threads_by_tid, thread->tid, thread);
    if (g_hash_table_lookup(ingest->threads_by_own_id, &thread->own_id) == thread)
        g_hash_table_remove(ingest->threads_by_own_id, &thread->own_id);
    g_hash_table_remove(ingest->threads, GUINT_TO_POINTER(thread->key));
    if (g_queue_is_empty(&process->threads)) {
        forget_id(ingest->processes_by_pid, process->pid, process);
        g_hash_table_remove(ingest->processes, GUINT_TO_POINTER(process->key));
    }
}

/* For a thread whose exit will not be reported. */
static void end_thread(struct ingest *ingest, struct thread *thread)
{
    ingest_add_event(ingest, &(struct event_record){
                                 .kind = EVENT_EXIT, .cpu = thread->cpu, .thread = thread->id});
    remove_thread(ingest, thread);
}

static struct process *find_or_add_process(struct ingest *ingest,
                                           const struct thread_report *report)
{
    struct process *process =
        g_hash_table_lookup(ingest->processes, GUINT_TO_POINTER(report->process_key));
    if (process)
        return process;
    process = g_new(struct process, 1);
    *process = (struct process){
        .key = report->process_key,
        .pid = report->pid,
        .exec_count = report->exec_count,
        .reports_missing = ingest->started,
    };
    copy_name(process->name, report->name);
    address_space_init(&process->space, &ingest->modules);
    if (report->maker) {
        address_space_inherit(&process->space, &report->maker->process->space);
        process->reports_missing = report->maker->process->reports_missing;
    }
    g_hash_table_insert(ingest->processes, GUINT_TO_POINTER(process->key), process);
    g_hash_table_insert(ingest->processes_by_pid, GUINT_TO_POINTER(process->pid), process);
    return process;
}

void tasks_add_thread(struct ingest *ingest, const struct thread_report *report)
{
    uint64_t now_ns = ingest_advance(ingest, report->time_ns);
    struct thread *thread = tasks_find_thread(ingest, report->key);
    if (thread && !report->maker && thread->process->key == report->process_key)
        return;
    if (thread)
        end_thread(ingest, thread);

    thread = g_new(struct thread, 1);
    *thread = (struct thread){
        .key = report->key,
        .tid = report->tid,
        .own_id = report->own_id,
        .process = find_or_add_process(ingest, report),
        .link.data = thread,
        .allowed_cpus = report->allowed_cpus,
        .creation_stack = report->maker_stack,
        .state = report->maker ? THREAD_READY : THREAD_UNKNOWN,
        .left_ns = now_ns,
        .cpu_clock_ns = report->cpu_clock_ns,
    };
    copy_name(thread->name, report->name);
    g_queue_push_tail_link(&thread->process->threads, &thread->link);
    g_hash_table_insert(ingest->threads, GUINT_TO_POINTER(thread->key), thread);
    g_hash_table_insert(ingest->threads_by_tid, GUINT_TO_POINTER(thread->tid), thread);
    if (thread->own_id.namespace_key)
        g_hash_table_replace(ingest->threads_by_own_id, &thread->own_id, thread);
    if (thread->key == thread->process->key)
        thread->process->own_id = thread->own_id;
    declare(ingest, thread, false);
    ingest_add_event(ingest, &(struct event_record){.kind = EVENT_START,
                                                    .cpu = report->cpu,
                                                    .thread = thread->id,
                                                    .other = report->maker ? report->maker->id : 0,
                                                    .stack = report->maker_stack});
}

void tasks_disclaim_past(struct ingest *ingest, const struct thread *thread, uint64_t time_ns)
{
    ingest_advance(ingest, time_ns);
    if (!ingest->is_warming_up)
        ingest_add_event(ingest,
                         &(struct event_record){.kind = EVENT_FORGET, .thread = thread->id});
}

void tasks_end_process(struct ingest *ingest, uint32_t pid)
{
    for (const struct process *process; (process = tasks_find_process(ingest, pid));) {
        struct thread *thread = process->threads.head->data;
        /* An exit alone would say that it was running. */
        tasks_disclaim_past(ingest, thread, ingest->now_ns);
        end_thread(ingest, thread);
    }
}

void tasks_rename(struct ingest *ingest, uint32_t tid, const char *name)
{
    struct thread *thread = g_hash_table_lookup(ingest->threads_by_tid, GUINT_TO_POINTER(tid));
    if (!thread)
        return;
    copy_name(thread->name, name);
    declare(ingest, thread, false);
}

void tasks_set_allowed_cpus(struct ingest *ingest, struct thread *thread, uint32_t count)
{
    thread->allowed_cpus = count;
    declare(ingest, thread, false);
}

static inline void write_event(struct ingest *ingest, struct event_record *event,
                               struct thread *thread, struct thread *other)
{
    if (G_UNLIKELY(ingest->is_paused))
        pauses_absorb(ingest, event, thread, other);
    else
        ingest_add_event(ingest, event);
}

static void arrive(struct thread *thread, uint32_t cpu, uint64_t now_ns)
{
    thread->state = THREAD_RUNNING;
    thread->cpu = cpu;
    thread->arrived_ns = now_ns;
    thread->stack = STACK_NONE;
    thread->kernel_stack = STACK_NONE;
    thread->call = 0;
    thread->wait_flags = 0;
    thread->awaited_owner = 0;
}

/* Some kernels report no switch away from certain of their tasks, so a thread turns up on a CPU
 * unannounced. When it leaves, the adjustment by its CPU clock moves the arrival to where it was.
 */
static void notice_running(struct ingest *ingest, struct thread *thread, uint32_t cpu)
{
    if (!thread || thread->state == THREAD_RUNNING || thread->state == THREAD_UNKNOWN ||
        thread->left_ns <= ingest->last_gap_ns)
        return;
    arrive(thread, cpu, ingest->now_ns);
    write_event(ingest, &(struct event_record){.kind = EVENT_RUN, .cpu = cpu, .thread = thread->id},
                thread, NULL);
}

/* When a thread other than the first runs a program, it takes the first one's id and all others
 * end. The recording shows that as a new thread. */
static struct thread *keep_only_leader(struct ingest *ingest, struct process *process, uint32_t cpu)
{
    struct thread *leader = tasks_find_thread(ingest, process->key);
    if (!leader) {
        tasks_add_thread(ingest, &(struct thread_report){.cpu = cpu,
                                                         .key = process->key,
                                                         .tid = process->pid,
                                                         .own_id = process->own_id,
                                                         .process_key = process->key,
                                                         .name = process->name});
        leader = tasks_find_thread(ingest, process->key);
        tasks_add_event(ingest, &(struct event_record){.kind = EVENT_RUN, .cpu = cpu}, leader, NULL,
                        0);
        leader->left_ns = 0;
    }
    for (GList *link = process->threads.head; link;) {
        struct thread *thread = link->data;
        link = link->next;
        if (thread != leader)
            end_thread(ingest, thread);
    }
    return leader;
}

void tasks_exec(struct ingest *ingest, uint64_t time_ns, uint32_t cpu, uint32_t pid,
                const char *name)
{
    ingest_advance(ingest, time_ns);
    struct process *process = tasks_find_process(ingest, pid);
    if (!process)
        return;
    process->exec_count++;
    allocations_exec(ingest, process);
    address_space_clear(&process->space);
    copy_name(process->name, name);
    struct thread *leader = keep_only_leader(ingest, process, cpu);
    notice_running(ingest, leader, cpu);
    copy_name(leader->name, name);
    if (!ingest->started) {
        ingest->is_about_to_start = true;
        return;
    }
    declare(ingest, leader, false);
    ingest_add_event(ingest,
                     &(struct event_record){.kind = EVENT_EXEC, .cpu = cpu, .thread = leader->id});
}

void tasks_note_mapping(struct ingest *ingest, uint64_t time_ns)
{
    if (ingest->is_about_to_start && !ingest->started)
        ingest_start(ingest, time_ns);
}

void tasks_forget_mappings(struct process *process)
{
    address_space_clear(&process->space);
    process->reports_missing = true;
    process->mappings_read_ns = 0;
}

void tasks_distrust_mappings(struct ingest *ingest)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ingest->processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        tasks_forget_mappings(process);
}

void tasks_check_exec_count(struct ingest *ingest, struct thread *thread, uint32_t exec_count)
{
    struct process *process = thread->process;
    if (process->exec_count == exec_count)
        return;
    process->exec_count = exec_count;
    allocations_exec(ingest, process);
    tasks_forget_mappings(process);

    g_autofree char *path = g_strdup_printf("/proc/%u/comm", process->pid);
    g_autofree char *name = NULL;
    copy_name(process->name,
              g_file_get_contents(path, &name, NULL, NULL) ? g_strchomp(name) : "[unknown]");
    tasks_rename(ingest, thread->tid, process->name);
}

static int64_t cpu_adjustment_ns(const struct ingest *ingest, const struct thread *thread,
                                 uint64_t cpu_clock_ns)
{
    uint64_t gained_ns = cpu_clock_ns - thread->cpu_clock_ns;
    if (thread->state != THREAD_RUNNING || thread->left_ns <= ingest->last_gap_ns ||
        gained_ns > ingest->now_ns - thread->left_ns + CLOCK_SLACK_NS)
        return 0;
    return (int64_t)(gained_ns - (ingest->now_ns - thread->arrived_ns));
}

static void leave(struct ingest *ingest, struct thread *thread, struct event_record *event,
                  uint64_t cpu_clock_ns)
{
    int64_t adjust_ns =
        thread->unreported_adjust_ns + cpu_adjustment_ns(ingest, thread, cpu_clock_ns);
    uint64_t negligible_ns = MIN(cpu_clock_ns / NEGLIGIBLE_ADJUST_DIVISOR, NEGLIGIBLE_ADJUST_NS);
    event->cpu_adjust_ns = (uint64_t)ABS(adjust_ns) >= negligible_ns ? adjust_ns : 0;
    thread->unreported_adjust_ns = adjust_ns - event->cpu_adjust_ns;
    thread->cpu_clock_ns = cpu_clock_ns;
    thread->left_ns = ingest->now_ns;
    thread->state = event->kind == EVENT_BLOCK ? THREAD_BLOCKED : THREAD_READY;
    if (event->kind == EVENT_BLOCK) {
        thread->block_count++;
        thread->stack = event->stack;
        thread->kernel_stack = event->kernel_stack;
        thread->call = event->call;
        thread->wait_flags = event->flags;
        thread->awaited_owner = event->owner;
    }
}

void tasks_add_event(struct ingest *ingest, struct event_record *event, struct thread *thread,
                     struct thread *other, uint64_t cpu_clock_ns)
{
    /* A damaged program may be killed before anything is mapped. */
    if (G_UNLIKELY(event->kind == EVENT_EXIT))
        tasks_note_mapping(ingest, event->time_ns);
    uint64_t now_ns = ingest_advance(ingest, event->time_ns);
    event->thread = thread->id;
    event->other = other ? other->id : 0;
    if (event->kind != EVENT_RUN)
        notice_running(ingest, event->kind == EVENT_WAKE ? other : thread, event->cpu);
    if (G_UNLIKELY(ingest->options.segment_length_ns))
        standing_waits_follow(ingest, thread, event);
    if (event->kind == EVENT_RUN) {
        arrive(thread, event->cpu, now_ns);
    } else if (event->kind == EVENT_WAKE) {
        if (thread->state == THREAD_BLOCKED)
            thread->state = THREAD_READY;
    } else if (event->kind == EVENT_SAMPLE) {
        ingest->sample_count++;
        thread->sampled_ns += event->amount;
        dictionary_note_sample(&ingest->dictionary, event->stack);
    } else {
        leave(ingest, thread, event, cpu_clock_ns);
        if (other)
            arrive(other, event->cpu, now_ns);
    }
    write_event(ingest, event, thread, other);
    if (event->kind == EVENT_EXIT)
        remove_thread(ingest, thread);
}
