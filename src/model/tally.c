#include "model/tally.h"

#include <sys/stat.h>

#include "model/states.h"

struct tally {
    struct profile *profile;
    struct profile_options options;
    struct states *states;
    bool has_segment;
    uint64_t segment_ns;
    uint64_t gap_begin_ns;
    struct id_map call_ids;
    /* Each of these holds an index plus one. */
    struct pair_map calls;
    struct pair_map usages;
    struct pair_map samples;
    struct pair_map wait_shapes;
    struct pair_map waits;
};

static inline uint64_t pack(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* The index of the element of `array` with this key. A new one is zeroed. */
static inline uint32_t find_or_add(struct pair_map *map, uint64_t first, uint64_t second,
                                   GArray *array)
{
    uint64_t found = pair_map_get(map, first, second);
    if (found)
        return (uint32_t)found - 1;
    g_array_set_size(array, array->len + 1);
    pair_map_set(map, first, second, array->len);
    return array->len - 1;
}

static inline uint32_t find_usage(struct tally *tally, uint32_t thread_id, uint32_t cpu)
{
    struct thread *thread = g_ptr_array_index(tally->profile->threads, thread_id);
    if (!tally->options.splits_by_cpu) {
        if (thread->last_usage)
            return thread->last_usage - 1;
        cpu = 0;
    }
    uint32_t index = find_or_add(&tally->usages, thread_id, cpu, tally->profile->usages);
    profile_usage(tally->profile, index)->thread = thread;
    profile_usage(tally->profile, index)->cpu = cpu;
    thread->last_usage = index + 1;
    return index;
}

/* Adds `more` to the waits that are like it. */
static inline void merge_wait(struct tally *tally, const struct wait *more)
{
    uint32_t shape = pair_map_number(&tally->wait_shapes, pack(more->stack, more->kernel_stack),
                                     pack(more->call, more->waker_stack));
    uint32_t index =
        find_or_add(&tally->waits, shape, pack(more->usage, more->flags), tally->profile->waits);
    struct wait *wait = profile_wait(tally->profile, index);
    if (wait->count == 0) {
        *wait = *more;
        return;
    }
    wait->count += more->count;
    wait->open_count += more->open_count;
    wait->wait_ns += more->wait_ns;
    wait->longest_ns = MAX(wait->longest_ns, more->longest_ns);
}

static void merge_sample(struct tally *tally, struct sample more)
{
    uint32_t index = find_or_add(&tally->samples, more.usage, pack(more.stack, more.kernel_stack),
                                 tally->profile->samples);
    struct sample *sample = profile_sample(tally->profile, index);
    more.count += sample->count;
    more.cpu_ns += sample->cpu_ns;
    *sample = more;
}

static void add_wait(struct tally *tally, uint32_t usage, const struct wait_cause *cause,
                     uint64_t wait_ns)
{
    struct wait wait = {
        .usage = usage,
        .stack = cause->stack,
        .kernel_stack = cause->kernel_stack,
        .call = cause->call,
        .waker_stack = cause->waker_stack,
        .flags = cause->flags | (cause->waker ? WAIT_BY_THREAD : 0),
        .count = 1,
        .open_count = cause->open_ended,
        .wait_ns = wait_ns,
        .longest_ns = wait_ns,
    };
    merge_wait(tally, &wait);
}

static inline bool is_in_window(const struct tally *tally, uint64_t time_ns)
{
    return time_ns >= tally->options.from_ns && time_ns < tally->options.to_ns;
}

static void add_interval(void *context, const struct interval *interval)
{
    struct tally *tally = context;
    uint64_t begin_ns = MAX(interval->begin_ns, tally->options.from_ns);
    uint64_t end_ns = MIN(interval->end_ns, tally->options.to_ns);
    if (begin_ns >= end_ns && !is_in_window(tally, interval->begin_ns))
        return;
    uint32_t index = find_usage(tally, interval->thread, interval->cpu);
    struct usage *usage = profile_usage(tally->profile, index);
    usage->state_ns[interval->state] += end_ns - begin_ns;
    if (interval->state == THREAD_RUNNING) {
        GArray *busy_ns = tally->profile->busy_ns;
        if (interval->cpu >= busy_ns->len)
            g_array_set_size(busy_ns, interval->cpu + 1);
        g_array_index(busy_ns, uint64_t, interval->cpu) += end_ns - begin_ns;
    } else if (interval->state == THREAD_BLOCKED) {
        usage->wait_count++;
        add_wait(tally, index, interval->cause, end_ns - begin_ns);
    }
}

static void add_sample(struct tally *tally, const struct event_record *event)
{
    const struct code *code = &tally->profile->code;
    uint32_t stack = event->stack;
    uint32_t kernel_stack = event->kernel_stack;
    bool in_kernel = (event->flags & EVENT_IN_KERNEL) || kernel_stack >= STACK_FIRST_ID;
    if (in_kernel && kernel_stack < STACK_FIRST_ID)
        kernel_stack = code->unknown_kernel_stack;
    if (!in_kernel && stack <= STACK_WHOLE)
        stack = code->unknown_stack;

    uint32_t usage = find_usage(tally, event->thread, event->cpu);
    profile_usage(tally->profile, usage)->sample_count++;
    profile_usage(tally->profile, usage)->sampled_ns += event->amount;
    merge_sample(tally, (struct sample){usage, stack, kernel_stack, in_kernel, 1, event->amount});
}

static inline void note_stack(struct tally *tally, uint32_t thread_id, uint32_t stack_id)
{
    const struct stack *stack = code_stack(&tally->profile->code, stack_id);
    if (!thread_id || stack->root != STACK_WHOLE)
        return;
    struct thread *thread = g_ptr_array_index(tally->profile->threads, thread_id);
    if (!thread->first_stack && stack->leaves_system)
        thread->first_stack = stack_id;
    if (stack->depth > thread->deepest_depth) {
        thread->deepest_stack = stack_id;
        thread->deepest_depth = stack->depth;
    }
}

static inline void count_event(struct tally *tally, const struct event_record *event)
{
    struct profile *profile = tally->profile;
    profile->event_count++;
    profile->scheduler_event_count += event->kind <= EVENT_WAKE;
    profile->stack_count_by_root[code_stack(&profile->code, event->stack)->root]++;
    /* A thread's CPU time in a gap is unknown, so a sample there would stand for none of it. */
    if (event->kind == EVENT_SAMPLE &&
        !(states_in_gap(tally->states) && profile_measures(profile, MEASURE_SWITCHES)))
        add_sample(tally, event);
}

static void end_gap(struct tally *tally, uint64_t time_ns)
{
    uint64_t begin_ns = MAX(tally->gap_begin_ns, tally->options.from_ns);
    tally->profile->gap_ns += MAX(MIN(time_ns, tally->options.to_ns), begin_ns) - begin_ns;
}

static void apply_gap(struct tally *tally, const struct event_record *event)
{
    bool was_in_gap = states_in_gap(tally->states);
    states_apply(tally->states, event);
    if (!was_in_gap)
        tally->gap_begin_ns = event->time_ns;
    else if (!states_in_gap(tally->states))
        end_gap(tally, event->time_ns);
    if (event->kind == EVENT_GAP_END && event->time_ns >= tally->options.from_ns &&
        tally->gap_begin_ns < tally->options.to_ns)
        tally->profile->lost_event_count += event->amount;
}

static void read_events(struct tally *tally, const struct event_record *events, size_t count)
{
    struct profile *profile = tally->profile;
    for (size_t i = 0; i < count; i++) {
        struct event_record event = events[i];
        event.stack = code_recorded_stack(&profile->code, event.stack);
        event.kernel_stack = code_recorded_stack(&profile->code, event.kernel_stack);
        event.call = id_map_get(&tally->call_ids, event.call);

        bool is_others_stack = event.kind == EVENT_WAKE || event.kind == EVENT_START;
        if (event.stack)
            note_stack(tally, is_others_stack ? event.other : event.thread, event.stack);
        if (event.kind == EVENT_START) {
            struct thread *thread = g_ptr_array_index(profile->threads, event.thread);
            thread->creation_stack = event.stack;
        }
        if (event.kind == EVENT_GAP_BEGIN || event.kind == EVENT_GAP_END)
            apply_gap(tally, &event);
        else
            states_apply(tally->states, &event);
        if (is_in_window(tally, event.time_ns))
            count_event(tally, &event);
    }
    profile->recorded_to_ns = MAX(profile->recorded_to_ns, events[count - 1].time_ns);
}

static void read_segment(struct tally *tally, const struct segment_record *record)
{
    struct profile *profile = tally->profile;
    if (!tally->has_segment && profile->recorded_to_ns == 0)
        profile->recorded_from_ns = record->time_ns;
    tally->has_segment = true;
    tally->segment_ns = record->time_ns;
    profile->recorded_to_ns = MAX(profile->recorded_to_ns, record->time_ns);
    id_map_clear(&tally->call_ids);
}

/* Calls that differ only in a value or a timeout become one. */
static void read_call(struct tally *tally, const struct call_record *record)
{
    struct code *code = &tally->profile->code;
    struct call call = {
        .name = *record->name ? code_intern(code, record->name)
                              : code_intern_printf(code, "syscall_%u", record->number),
        .file_type = record->file_type & S_IFMT,
    };
    if (record->argument_count)
        call.target = linux_call_target(call.name, call.file_type);
    if (call.target != TARGET_NONE)
        call.argument =
            call.target == TARGET_FUTEX ? record->arguments[0] : (uint32_t)record->arguments[0];
    /* A descriptor leaves room for its type; a futex has none. */
    uint64_t target = call.argument ^ (uint64_t)call.file_type << 48;
    uint32_t index =
        find_or_add(&tally->calls, (uintptr_t)call.name, target, tally->profile->calls);
    g_array_index(tally->profile->calls, struct call, index) = call;
    id_map_add(&tally->call_ids, record->id, index);
}

static void read_thread(struct tally *tally, const struct thread_record *record)
{
    struct profile *profile = tally->profile;
    while (record->id >= profile->threads->len)
        g_ptr_array_add(profile->threads, g_new0(struct thread, 1));
    struct thread *thread = g_ptr_array_index(profile->threads, record->id);
    thread->id = record->id;
    thread->process = record->process;
    thread->pid = record->pid;
    thread->tid = record->tid;
    thread->allowed_cpus = record->allowed_cpus;
    thread->name = code_intern(&profile->code, record->name);
    thread->process_name = code_intern(&profile->code, record->process_name);

    struct thread_record declared = *record;
    declared.stack = code_recorded_stack(&profile->code, record->stack);
    declared.kernel_stack = code_recorded_stack(&profile->code, record->kernel_stack);
    declared.call = id_map_get(&tally->call_ids, record->call);
    note_stack(tally, record->id, declared.stack);
    states_declare(tally->states, &declared, tally->segment_ns);
}

void tally_read(struct tally *tally, const struct recording_chunk *chunk)
{
    if (chunk->table == TABLE_EVENTS)
        read_events(tally, chunk->rows, chunk->row_count);
    for (size_t i = 0; i < chunk->row_count; i++) {
        if (chunk->table == TABLE_SEGMENT)
            read_segment(tally, (const struct segment_record *)chunk->rows + i);
        else if (chunk->table == TABLE_CALLS)
            read_call(tally, (const struct call_record *)chunk->rows + i);
        else if (chunk->table == TABLE_THREADS)
            read_thread(tally, (const struct thread_record *)chunk->rows + i);
        else
            return;
    }
}

struct tally *tally_create(struct profile *profile, const struct profile_options *options)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->profile = profile;
    tally->options = *options;
    tally->states = states_create(profile->run.measures, add_interval, tally);
    id_map_init(&tally->call_ids);
    struct call none = {.name = ""};
    g_array_append_val(profile->calls, none);
    g_ptr_array_add(profile->threads, NULL);
    return tally;
}

void tally_finish(struct tally *tally)
{
    tally->profile->ends_in_gap = states_in_gap(tally->states);
    if (tally->profile->ends_in_gap)
        end_gap(tally, tally->profile->recorded_to_ns);
    states_finish(tally->states, tally->profile->recorded_to_ns);
}

void tally_destroy(struct tally *tally)
{
    states_destroy(tally->states);
    id_map_deinit(&tally->call_ids);
    pair_map_deinit(&tally->calls);
    pair_map_deinit(&tally->usages);
    pair_map_deinit(&tally->samples);
    pair_map_deinit(&tally->wait_shapes);
    pair_map_deinit(&tally->waits);
    g_free(tally);
}
