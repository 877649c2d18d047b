#include "model/tally.h"

#include "base/units.h"
#include "model/access_tally.h"
#include "model/bookmarks.h"
#include "model/calls.h"

/* Waking an idle CPU takes tens of microseconds, even in a virtual machine. */
#define LONG_READY_NS (300 * NS_PER_US)

_Static_assert((int)STEP_UNKNOWN == THREAD_UNKNOWN && (int)STEP_RAN == THREAD_RUNNING &&
                   (int)STEP_READY == THREAD_READY && (int)STEP_WAITED == THREAD_BLOCKED,
               "a step is named after the state that it ends");

enum {
    /* With thousands of threads, a sum of waits is seldom in the cache. Adding to this many at once
     * lets the processor fetch them side by side. */
    WAIT_BATCH = 64
};

/* A wait that is yet to be added to its likes. */
struct ended_wait {
    uint32_t index;
    uint32_t waker;
    uint32_t owner;
    int32_t further_waits;
    bool open_ended;
    uint64_t wait_ns;
    uint64_t end_ns;
};

struct tally {
    struct profile *profile;
    struct profile_options options;
    struct recording_reader *reader;
    struct states *states;
    uint64_t chunk_count;         /* of events */
    const struct bookmark *first; /* the events between these are read; either may be NULL */
    const struct bookmark *last;
    bool has_segment;
    uint64_t segment_ns;
    uint64_t last_event_ns;
    uint64_t gap_begin_ns;
    struct call_reader calls;
    struct access_tally *accesses;
    /* Each of these holds an index plus one. */
    struct pair_map usages;
    struct pair_map sample_shapes;
    struct pair_map samples;
    struct pair_map wait_shapes;
    struct pair_map waits;
    uint32_t ended_count;
    struct ended_wait ended[WAIT_BATCH];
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

static inline bool is_in_window(const struct tally *tally, uint64_t time_ns)
{
    return time_ns >= tally->options.from_ns && time_ns < tally->options.to_ns;
}

static inline void add_step(const struct tally *tally, uint64_t time_ns, struct step step)
{
    struct steps *steps = &tally->profile->steps;
    if (!tally->options.keeps_steps)
        return;
    if (G_UNLIKELY(!steps->block))
        steps_init(steps, MAX(tally->options.from_ns, tally->profile->recorded_from_ns));
    steps_add(steps, MIN(time_ns, tally->options.to_ns), step);
}

/* Finds the waker of most of the time, if there is one, by letting the others' time cancel it. */
static inline void vote_for_waker(struct wait *wait, uint32_t waker, uint64_t wait_ns)
{
    if (waker == wait->waker) {
        wait->waker_lead_ns += wait_ns;
    } else if (wait_ns < wait->waker_lead_ns) {
        wait->waker_lead_ns -= wait_ns;
    } else {
        wait->waker_lead_ns = wait_ns - wait->waker_lead_ns;
        wait->waker = waker;
    }
}

static inline uint64_t waits_in(int32_t further_waits)
{
    return (uint64_t)MAX((int64_t)further_waits + 1, 0);
}

static void add_ended_waits(struct tally *tally)
{
    for (uint32_t i = 0; i < tally->ended_count; i++) {
        const struct ended_wait *ended = &tally->ended[i];
        struct wait *wait = profile_wait(tally->profile, ended->index);
        wait->count += waits_in(ended->further_waits);
        wait->open_count += ended->open_ended;
        wait->wait_ns += ended->wait_ns;
        wait->longest_ns = MAX(wait->longest_ns, ended->wait_ns);
        wait->last_ns = ended->end_ns;
        wait->owner = ended->owner ?: wait->owner;
        vote_for_waker(wait, ended->waker, ended->wait_ns);
    }
    tally->ended_count = 0;
}

/* The index of the waits that are like this one. */
static inline uint32_t find_wait(struct tally *tally, uint32_t usage,
                                 const struct wait_cause *cause, uint64_t begin_ns)
{
    uint32_t flags = cause->flags | (cause->waker ? WAIT_BY_THREAD : 0);
    uint32_t shape = pair_map_number(&tally->wait_shapes, pack(cause->stack, cause->kernel_stack),
                                     pack(flags, cause->waker_stack));
    uint32_t index = pair_map_number(&tally->waits, shape, pack(usage, cause->call)) - 1;
    if (index == tally->profile->waits->len) {
        struct wait first = {
            usage, cause->stack,        cause->kernel_stack, cause->call, cause->waker_stack,
            flags, .first_ns = begin_ns};
        g_array_append_val(tally->profile->waits, first);
    }
    return index;
}

static inline uint32_t add_wait(struct tally *tally, uint32_t usage, const struct wait_cause *cause,
                                uint64_t begin_ns, uint64_t end_ns)
{
    uint32_t index = find_wait(tally, usage, cause, begin_ns);
    __builtin_prefetch(&profile_wait(tally->profile, index)->count);
    __builtin_prefetch(&profile_wait(tally->profile, index)->owner);
    tally->ended[tally->ended_count++] = (struct ended_wait){index,
                                                             cause->waker,
                                                             cause->owner,
                                                             cause->further_waits,
                                                             cause->open_ended,
                                                             end_ns - begin_ns,
                                                             end_ns};
    if (tally->ended_count == WAIT_BATCH)
        add_ended_waits(tally);
    return index;
}

static inline void add_busy_time(const struct tally *tally, uint32_t cpu, uint64_t busy_ns)
{
    GArray *by_cpu = tally->profile->busy_ns;
    if (cpu >= by_cpu->len)
        g_array_set_size(by_cpu, cpu + 1);
    g_array_index(by_cpu, uint64_t, cpu) += busy_ns;
}

static void add_interval(void *context, const struct interval *interval)
{
    struct tally *tally = context;
    uint64_t begin_ns = MAX(interval->begin_ns, tally->options.from_ns);
    uint64_t end_ns = MIN(interval->end_ns, tally->options.to_ns);
    struct thread *thread = profile_thread(tally->profile, interval->thread);
    if (interval->state == THREAD_RUNNING)
        thread->effort.cpu_ns += interval->end_ns - interval->begin_ns;
    else if (interval->state == THREAD_BLOCKED)
        thread->effort.wait_count += waits_in(interval->cause->further_waits);
    if (begin_ns >= end_ns && !is_in_window(tally, interval->begin_ns))
        return;
    uint32_t index = find_usage(tally, interval->thread, interval->cpu);
    struct usage *usage = profile_usage(tally->profile, index);
    usage->state_ns[interval->state] += end_ns - begin_ns;
    thread->ended_ns = end_ns;
    struct step step = {.thread = interval->thread, .kind = interval->state};
    if (interval->state == THREAD_RUNNING) {
        add_busy_time(tally, interval->cpu, end_ns - begin_ns);
        step.detail = interval->cpu;
    } else if (interval->state == THREAD_BLOCKED) {
        const struct wait_cause *cause = interval->cause;
        usage->wait_count += waits_in(cause->further_waits);
        step.detail = add_wait(tally, index, cause, begin_ns, end_ns);
        step.other = cause->waker;
        thread->ending_wait = step.detail + 1;
        if (profile_call(tally->profile, cause->call)->target == TARGET_FUTEX)
            thread->last_wait = (struct last_wait){step.detail + 1, cause->owner, begin_ns, end_ns};
    } else if (interval->state == THREAD_READY) {
        step.other = READY_FOR_LONG | READY_AFTER_PREEMPTION;
    }
    if (!interval->is_late)
        add_step(tally, end_ns, step);
}

static void add_birth(void *context, uint32_t thread_id, uint64_t time_ns)
{
    struct tally *tally = context;
    struct thread *thread = profile_thread(tally->profile, thread_id);
    thread->born_ns = CLAMP(time_ns, tally->options.from_ns, tally->options.to_ns);
    thread->ended_ns = thread->born_ns;
    if (is_in_window(tally, time_ns))
        add_step(tally, time_ns,
                 (struct step){.thread = thread_id, .kind = STEP_BEGAN, .other = thread->maker});
}

static void add_arrival(void *context, uint32_t thread_id, uint64_t ready_ns, bool was_preempted,
                        const struct event_record *event)
{
    struct tally *tally = context;
    struct thread *thread = profile_thread(tally->profile, thread_id);
    uint32_t traits = (was_preempted ? READY_AFTER_PREEMPTION : 0) |
                      (event->time_ns > ready_ns + LONG_READY_NS ? READY_FOR_LONG : 0);
    if (event->kind == EVENT_RUN && !(event->flags & EVENT_PRESUMED))
        traits |= event->flags & EVENT_FROM_IDLE ? READY_UNTIL_IDLE_CPU : READY_UNTIL_OUTSIDER_LEFT;
    if (event->time_ns > tally->options.from_ns && ready_ns < tally->options.to_ns)
        add_step(tally, event->time_ns,
                 (struct step){0, thread_id, STEP_READY, thread->ending_wait, traits});
    thread->ending_wait = 0;
}

static void add_sample(struct tally *tally, const struct event_record *event)
{
    const struct code *code = &tally->profile->code;
    struct sample more = {
        .usage = find_usage(tally, event->thread, event->cpu),
        .stack = event->stack,
        .kernel_stack = event->kernel_stack,
        .in_kernel = (event->flags & EVENT_IN_KERNEL) || event->kernel_stack >= STACK_FIRST_ID,
        .address = event->address,
        .flags = event->flags,
        .first_ns = event->time_ns,
    };
    if (more.in_kernel && more.kernel_stack < STACK_FIRST_ID)
        more.kernel_stack = code->unknown_kernel_stack;
    if (!more.in_kernel && more.stack <= STACK_WHOLE)
        more.stack = more.flags & EVENT_PRESUMED ? code->not_sampled_stack : code->unknown_stack;
    profile_usage(tally->profile, more.usage)->sample_count++;
    profile_usage(tally->profile, more.usage)->sampled_ns += event->amount;

    uint32_t shape = pair_map_number(&tally->sample_shapes, pack(more.usage, more.flags),
                                     pack(more.stack, more.kernel_stack));
    uint32_t index = find_or_add(&tally->samples, shape, more.address, tally->profile->samples);
    struct sample *sample = profile_sample(tally->profile, index);
    if (sample->count == 0)
        *sample = more;
    sample->count++;
    sample->cpu_ns += event->amount;
    sample->sampled_ns += event->amount;
    sample->last_ns = event->time_ns;
    access_tally_add_sample(tally->accesses, event, index);
    add_step(tally, event->time_ns,
             (struct step){0, event->thread, STEP_SAMPLE, index,
                           (uint32_t)MIN(event->amount, UINT32_MAX)});
}

static void add_access(struct tally *tally, const struct event_record *event)
{
    if (event->kind == EVENT_WATCH) {
        access_tally_add_watch(tally->accesses, event);
        return;
    }
    struct step step = access_tally_add_access(tally->accesses, event,
                                               find_usage(tally, event->thread, event->cpu));
    if (step.kind != STEP_NONE)
        add_step(tally, event->time_ns, step);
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
    if (G_UNLIKELY(event->kind == EVENT_ACCESS || event->kind == EVENT_WATCH)) {
        add_access(tally, event);
        return;
    }
    profile->scheduler_event_count += event->kind <= EVENT_WAKE;
    if (event->stack)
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
        event.call = id_map_get(&tally->calls.ids, event.call);

        bool is_others_stack = event.kind == EVENT_WAKE || event.kind == EVENT_START;
        if (event.stack)
            note_stack(tally, is_others_stack ? event.other : event.thread, event.stack);
        if (event.kind == EVENT_START) {
            struct thread *thread = g_ptr_array_index(profile->threads, event.thread);
            thread->creation_stack = event.stack;
            thread->maker = event.other;
        }
        if (event.kind == EVENT_GAP_BEGIN || event.kind == EVENT_GAP_END)
            apply_gap(tally, &event);
        else
            states_apply(tally->states, &event);
        if (is_in_window(tally, event.time_ns))
            count_event(tally, &event);
    }
    tally->last_event_ns = events[count - 1].time_ns;
    profile->recorded_to_ns = MAX(profile->recorded_to_ns, tally->last_event_ns);
}

static void read_segment(struct tally *tally, const struct segment_record *record)
{
    struct profile *profile = tally->profile;
    if (!tally->has_segment && profile->recorded_to_ns == 0)
        profile->recorded_from_ns = record->time_ns;
    tally->has_segment = true;
    tally->segment_ns = record->time_ns;
    profile->recorded_to_ns = MAX(profile->recorded_to_ns, record->time_ns);
    id_map_clear(&tally->calls.ids);
}

/* Takes what the events that are passed over would have told. */
static void follow_guide(const struct tally *tally, struct thread *thread)
{
    const struct profile *guide = tally->options.guide;
    if (!guide || thread->id >= guide->threads->len)
        return;
    const struct thread *known = profile_thread(guide, thread->id);
    thread->born_ns = CLAMP(known->born_ns, tally->options.from_ns, tally->options.to_ns);
    thread->ended_ns = MAX(thread->ended_ns, thread->born_ns);
    thread->effort = known->effort;
    thread->creation_stack = known->creation_stack;
    thread->first_stack = known->first_stack;
    thread->deepest_stack = known->deepest_stack;
    thread->maker = known->maker;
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
    declared.call = id_map_get(&tally->calls.ids, record->call);
    if (!thread->creation_stack)
        thread->creation_stack = code_recorded_stack(&profile->code, record->creation_stack);
    note_stack(tally, record->id, declared.stack);
    states_declare(tally->states, &declared, tally->segment_ns);
}

static bool has_stopped(const struct tally *tally)
{
    return tally->last && tally->chunk_count >= tally->last->chunk_count;
}

static void read_event_chunk(struct tally *tally, const struct recording_chunk *chunk)
{
    if (tally->profile->bookmarks)
        bookmarks_offer(tally->profile->bookmarks, tally->states,
                        (struct bookmark){tally->chunk_count, tally->last_event_ns},
                        chunk->row_count);
    if (tally->first && tally->chunk_count == tally->first->chunk_count)
        states_restore(tally->states, tally->first->states);
    read_events(tally, chunk->rows, chunk->row_count);
    tally->chunk_count++;
    if (has_stopped(tally))
        recording_reader_skip_events(tally->reader, UINT64_MAX);
}

void tally_read(struct tally *tally, const struct recording_chunk *chunk)
{
    if (chunk->table == TABLE_EVENTS)
        read_event_chunk(tally, chunk);
    for (size_t i = 0; i < chunk->row_count; i++) {
        if (chunk->table == TABLE_SEGMENT)
            read_segment(tally, (const struct segment_record *)chunk->rows + i);
        else if (chunk->table == TABLE_CALLS)
            call_reader_read(&tally->calls, (const struct call_record *)chunk->rows + i);
        else if (chunk->table == TABLE_THREADS)
            read_thread(tally, (const struct thread_record *)chunk->rows + i);
        else
            return;
    }
}

static struct state_listener listener_of(struct tally *tally)
{
    return (struct state_listener){add_interval, add_birth, add_arrival, tally};
}

struct tally *tally_create(struct profile *profile, const struct profile_options *options,
                           struct recording_reader *reader)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->profile = profile;
    tally->options = *options;
    tally->reader = reader;
    struct state_listener listener = listener_of(tally);
    if (options->keeps_bookmarks) {
        profile->bookmarks = bookmarks_create(listener);
        listener = bookmarks_listener(profile->bookmarks);
    }
    tally->states = states_create(profile->run.measures, listener);
    if (options->guide) {
        tally->first = bookmarks_before(options->guide->bookmarks, options->from_ns);
        tally->last = bookmarks_after(options->guide->bookmarks, options->to_ns);
        tally->chunk_count = tally->first ? tally->first->chunk_count : 0;
        recording_reader_skip_events(reader, tally->chunk_count);
    }
    call_reader_init(&tally->calls, profile);
    tally->accesses = access_tally_create(profile);
    g_ptr_array_add(profile->threads, NULL);
    return tally;
}

static void finish_at_end(struct tally *tally)
{
    /* The recorder takes a moment to notice that the last thread has ended. */
    uint32_t reason = tally->profile->end.reason;
    if (tally->last_event_ns && !states_any_alive(tally->states) && reason != END_DURATION &&
        reason != END_STOPPED)
        tally->profile->recorded_to_ns = tally->last_event_ns;
    tally->profile->ends_in_gap = states_in_gap(tally->states);
    if (tally->profile->ends_in_gap)
        end_gap(tally, tally->profile->recorded_to_ns);
    states_finish(tally->states, tally->profile->recorded_to_ns);
}

static void finish_at_bookmark(struct tally *tally)
{
    const struct profile *guide = tally->options.guide;
    tally->profile->recorded_to_ns = guide->recorded_to_ns;
    tally->profile->ends_in_gap = guide->ends_in_gap;
    bookmarks_finish(guide->bookmarks, tally->last, listener_of(tally));
}

void tally_finish(struct tally *tally)
{
    if (has_stopped(tally))
        finish_at_bookmark(tally);
    else
        finish_at_end(tally);
    add_ended_waits(tally);
    access_tally_finish(tally->accesses);
    for (uint32_t id = 1; id < tally->profile->threads->len; id++)
        follow_guide(tally, profile_thread(tally->profile, id));
}

void tally_destroy(struct tally *tally)
{
    states_destroy(tally->states);
    call_reader_deinit(&tally->calls);
    access_tally_destroy(tally->accesses);
    pair_map_deinit(&tally->usages);
    pair_map_deinit(&tally->sample_shapes);
    pair_map_deinit(&tally->samples);
    pair_map_deinit(&tally->wait_shapes);
    pair_map_deinit(&tally->waits);
    g_free(tally);
}
