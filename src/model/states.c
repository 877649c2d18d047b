#include "model/states.h"

#include "recording/reader.h"

struct thread_life {
    enum thread_state state;
    uint32_t id;
    uint32_t cpu;
    uint32_t live_index;
    bool born;
    bool dead;
    bool saw_run_begin; /* so the clock's adjustment covers exactly this run */
    bool was_preempted;
    bool has_early_wake; /* its waker is in `early_wake` */
    uint64_t since_ns;
    /* Where the ready time before this run began. It is held back until the run ends, since the
     * clock's adjustment may move the border between the two. */
    uint64_t ready_since_ns;
    int64_t adjust_left_ns;
    struct wait_cause cause;
    struct {
        uint32_t waker;
        uint32_t stack;
        uint32_t flags;
    } early_wake;
};

struct states {
    uint32_t measures;
    struct state_listener listener;
    GArray *threads; /* struct thread_life, by id */
    GArray *live;    /* ids */
    uint32_t open_gaps;
    bool cpu_in_gap[RECORDING_CPU_LIMIT];
};

struct states *states_create(uint32_t measures, struct state_listener listener)
{
    struct states *states = g_new0(struct states, 1);
    states->measures = measures;
    states->listener = listener;
    states->threads = g_array_new(false, true, sizeof(struct thread_life));
    states->live = g_array_new(false, false, sizeof(uint32_t));
    return states;
}

void states_destroy(struct states *states)
{
    g_array_unref(states->threads);
    g_array_unref(states->live);
    g_free(states);
}

bool states_in_gap(const struct states *states)
{
    return states->open_gaps > 0;
}

bool states_any_alive(const struct states *states)
{
    return states->live->len > 0;
}

uint32_t states_count(const struct states *states)
{
    return states->threads->len;
}

GArray *states_save(const struct states *states)
{
    return g_array_copy(states->threads);
}

void states_restore(struct states *states, const GArray *saved)
{
    g_array_append_vals(g_array_set_size(states->threads, 0), saved->data, saved->len);
    g_array_set_size(states->live, saved->len);
    uint32_t live_count = 0;
    for (uint32_t id = 0; id < saved->len; id++) {
        const struct thread_life *thread = &g_array_index(saved, struct thread_life, id);
        if (!thread->born || thread->dead)
            continue;
        g_array_index(states->live, uint32_t, thread->live_index) = id;
        live_count++;
    }
    g_array_set_size(states->live, live_count);
}

static bool can_follow_threads(const struct states *states)
{
    return !states_in_gap(states) && (states->measures & MEASURE_SWITCHES);
}

static struct thread_life *live_thread(const struct states *states, uint32_t index)
{
    uint32_t id = g_array_index(states->live, uint32_t, index);
    return &g_array_index(states->threads, struct thread_life, id);
}

static void bear(struct states *states, uint32_t id, uint64_t time_ns)
{
    if (id >= states->threads->len)
        g_array_set_size(states->threads, id + 1);
    g_array_index(states->threads, struct thread_life, id) = (struct thread_life){
        .id = id, .born = true, .since_ns = time_ns, .live_index = states->live->len};
    g_array_append_val(states->live, id);
    states->listener.on_birth(states->listener.context, id, time_ns);
}

/* A thread's life begins when it is first heard of. NULL once it has ended. */
static inline struct thread_life *find_thread(struct states *states, uint32_t id, uint64_t time_ns)
{
    if (id >= states->threads->len || !g_array_index(states->threads, struct thread_life, id).born)
        bear(states, id, time_ns);
    struct thread_life *thread = &g_array_index(states->threads, struct thread_life, id);
    return thread->dead ? NULL : thread;
}

static void bury(struct states *states, struct thread_life *thread)
{
    thread->dead = true;
    live_thread(states, states->live->len - 1)->live_index = thread->live_index;
    g_array_remove_index_fast(states->live, thread->live_index);
}

static inline void emit(const struct states *states, const struct thread_life *thread,
                        enum thread_state state, uint64_t begin_ns, uint64_t end_ns)
{
    if (begin_ns == end_ns && state != THREAD_BLOCKED)
        return;
    bool is_late = state == THREAD_READY && thread->state == THREAD_RUNNING;
    struct interval interval = {begin_ns, end_ns,  thread->id,    thread->cpu,
                                state,    is_late, &thread->cause};
    states->listener.on_interval(states->listener.context, &interval);
}

/* Ends the thread's present state, which counts as `was`, and begins the state `next`. */
static inline void change_state(const struct states *states, struct thread_life *thread,
                                enum thread_state was, enum thread_state next, uint64_t time_ns)
{
    time_ns = MAX(time_ns, thread->since_ns);
    if (thread->state == THREAD_RUNNING)
        emit(states, thread, THREAD_READY, thread->ready_since_ns, thread->since_ns);
    emit(states, thread, was, thread->since_ns, time_ns);
    thread->state = next;
    thread->since_ns = time_ns;
    thread->ready_since_ns = time_ns;
    thread->saw_run_begin = false;
}

/* An event shows that the thread is in `state` now. If nothing was known, it has been so since its
 * last event, as no change went unrecorded. If something else was believed, that time is lost. */
static inline void observe(const struct states *states, struct thread_life *thread,
                           enum thread_state state, uint64_t time_ns)
{
    if (thread->state == state)
        return;
    if (thread->state != THREAD_UNKNOWN)
        change_state(states, thread, THREAD_UNKNOWN, state, time_ns);
    thread->state = state;
    thread->ready_since_ns = thread->since_ns;
    thread->cause = (struct wait_cause){0};
}

static inline void end_wait(const struct states *states, struct thread_life *thread,
                            uint64_t time_ns)
{
    if (thread->has_early_wake) {
        thread->cause.waker = thread->early_wake.waker;
        thread->cause.waker_stack = thread->early_wake.stack;
        thread->cause.flags |= thread->early_wake.flags;
    }
    thread->has_early_wake = false;
    change_state(states, thread, THREAD_BLOCKED, THREAD_READY, time_ns);
}

static void wake(const struct states *states, struct thread_life *thread,
                 const struct event_record *event)
{
    /* An interrupt runs on the stack of whichever thread was there. */
    bool has_waker = !(event->flags & EVENT_BY_INTERRUPT);
    thread->has_early_wake = true;
    thread->early_wake.waker = has_waker ? event->other : 0;
    thread->early_wake.stack = has_waker ? event->stack : 0;
    thread->early_wake.flags = event->flags;
    if (thread->state == THREAD_UNKNOWN)
        observe(states, thread, THREAD_BLOCKED, event->time_ns);
    if (thread->state == THREAD_BLOCKED)
        end_wait(states, thread, event->time_ns);
}

static void switch_in(const struct states *states, struct thread_life *thread,
                      const struct event_record *event)
{
    if (thread->state == THREAD_BLOCKED && thread->has_early_wake)
        end_wait(states, thread, thread->since_ns);
    else if (thread->state == THREAD_BLOCKED)
        end_wait(states, thread, event->time_ns);
    observe(states, thread, THREAD_READY, event->time_ns);
    states->listener.on_arrival(states->listener.context, thread->id, thread->since_ns,
                                thread->was_preempted, event);
    thread->state = THREAD_RUNNING;
    thread->cpu = event->cpu;
    thread->ready_since_ns = thread->since_ns;
    thread->since_ns = MAX(event->time_ns, thread->since_ns);
    thread->saw_run_begin = true;
}

/* Moves the start of the run that ends at `end_ns`, within the ready time before it and the run
 * itself, so that its length is what the CPU clock gained. What does not fit waits for the next. */
static void adjust_run(struct thread_life *thread, int64_t adjust_ns, uint64_t end_ns)
{
    int64_t wanted_ns = 0;
    if (__builtin_add_overflow(thread->adjust_left_ns, adjust_ns, &wanted_ns))
        return;
    uint64_t ready_ns = MIN(thread->since_ns - thread->ready_since_ns, INT64_MAX);
    uint64_t run_ns = MIN(MAX(end_ns, thread->since_ns) - thread->since_ns, INT64_MAX);
    int64_t moved_ns = CLAMP(wanted_ns, -(int64_t)run_ns, (int64_t)ready_ns);
    thread->since_ns -= (uint64_t)moved_ns;
    thread->adjust_left_ns = wanted_ns - moved_ns;
}

static void switch_out(const struct states *states, struct thread_life *thread,
                       const struct event_record *event)
{
    bool is_only_noticed = thread->state == THREAD_UNKNOWN && thread->since_ns == event->time_ns;
    observe(states, thread, THREAD_RUNNING, event->time_ns);
    thread->cpu = event->cpu;
    if (thread->saw_run_begin)
        adjust_run(thread, event->cpu_adjust_ns, event->time_ns);
    bool blocks = event->kind == EVENT_BLOCK;
    thread->was_preempted = !blocks;
    change_state(states, thread, THREAD_RUNNING, blocks ? THREAD_BLOCKED : THREAD_READY,
                 event->time_ns);
    if (blocks) {
        thread->cause = (struct wait_cause){.stack = event->stack,
                                            .kernel_stack = event->kernel_stack,
                                            .call = event->call,
                                            .owner = event->owner,
                                            .further_waits = event->further_waits,
                                            .flags = event->flags,
                                            .open_ended = is_only_noticed};
    }
}

static void forget_state(const struct states *states, struct thread_life *thread, uint64_t time_ns)
{
    if (!thread)
        return;
    thread->cause.open_ended = true;
    change_state(states, thread, thread->state, THREAD_UNKNOWN, time_ns);
    thread->has_early_wake = false;
}

/* Ends the state of every thread, and leaves it unknown. */
static void forget_states(const struct states *states, uint64_t time_ns)
{
    for (uint32_t i = 0; i < states->live->len; i++) {
        struct thread_life *thread = live_thread(states, i);
        change_state(states, thread, thread->state, THREAD_UNKNOWN, time_ns);
        thread->has_early_wake = false;
    }
}

static void mark_gap(struct states *states, const struct event_record *event)
{
    bool begins = event->kind == EVENT_GAP_BEGIN;
    if (states->cpu_in_gap[event->cpu] == begins)
        return;
    states->cpu_in_gap[event->cpu] = begins;
    states->open_gaps = begins ? states->open_gaps + 1 : states->open_gaps - 1;
    if (states->open_gaps == (begins ? 1 : 0))
        forget_states(states, event->time_ns);
}

static void follow(const struct states *states, struct thread_life *thread,
                   const struct event_record *event)
{
    switch (event->kind) {
    case EVENT_RUN:
        switch_in(states, thread, event);
        break;
    case EVENT_PREEMPT:
    case EVENT_BLOCK:
    case EVENT_EXIT:
        switch_out(states, thread, event);
        break;
    case EVENT_WAKE:
        wake(states, thread, event);
        break;
    case EVENT_START:
        if (event->other)
            observe(states, thread, THREAD_READY, event->time_ns);
        break;
    default: /* a sample or an exec */
        observe(states, thread, THREAD_RUNNING, event->time_ns);
        thread->cpu = event->cpu;
    }
}

void states_apply(struct states *states, const struct event_record *event)
{
    if (event->kind == EVENT_GAP_BEGIN || event->kind == EVENT_GAP_END)
        mark_gap(states, event);
    if (event->kind == EVENT_FORGET)
        forget_state(states, find_thread(states, event->thread, event->time_ns), event->time_ns);
    if (event->kind > EVENT_EXEC)
        return;

    bool follows = can_follow_threads(states);
    struct thread_life *thread = find_thread(states, event->thread, event->time_ns);
    if (thread && follows)
        follow(states, thread, event);
    if (thread && event->kind == EVENT_EXIT) {
        change_state(states, thread, thread->state, THREAD_UNKNOWN, event->time_ns);
        bury(states, thread);
    }

    bool hands_over = event->other && event->kind >= EVENT_PREEMPT && event->kind <= EVENT_EXIT;
    struct thread_life *next =
        hands_over ? find_thread(states, event->other, event->time_ns) : NULL;
    if (next && follows)
        switch_in(states, next, event);
}

void states_declare(struct states *states, const struct thread_record *thread, uint64_t time_ns)
{
    if (thread->start_state == 0)
        return;
    bool is_new = thread->id >= states->threads->len ||
                  !g_array_index(states->threads, struct thread_life, thread->id).born;
    struct thread_life *life = find_thread(states, thread->id, time_ns);
    uint32_t state = thread->start_state - 1;
    /* After a gap, a segment can only repeat what was believed before it. */
    if (!is_new || !can_follow_threads(states) || state > THREAD_BLOCKED)
        return;
    life->state = state;
    life->cpu = thread->cpu;
    life->ready_since_ns = time_ns;
    life->cause = (struct wait_cause){.stack = thread->stack,
                                      .kernel_stack = thread->kernel_stack,
                                      .call = thread->call,
                                      .owner = thread->owner,
                                      .flags = thread->flags,
                                      .open_ended = true};
}

void states_finish(struct states *states, uint64_t time_ns)
{
    for (uint32_t i = 0; i < states->live->len; i++)
        live_thread(states, i)->cause.open_ended = true;
    forget_states(states, time_ns);
    while (states->live->len)
        bury(states, live_thread(states, 0));
}
