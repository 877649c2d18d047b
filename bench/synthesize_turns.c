/* The shapes lock, ring and barrier: threads that take turns in a fixed pattern, on 64 CPUs. */
#include <linux/futex.h>

#include "base/units.h"
#include "synthesize_shapes.h"

enum {
    SITE_COUNT = 4,      /* lines that work, wait and wake */
    STACK_DEPTH = 12,    /* below each */
    MEAN_STEP_NS = 2000, /* between events */
};

struct turns {
    struct maker *maker;
    uint64_t *running_since_ns; /* by thread id */
    uint32_t work_stacks[SITE_COUNT];
    uint32_t wait_stacks[SITE_COUNT];
    uint32_t wake_stacks[SITE_COUNT];
};

static uint32_t add_frame(struct turns *turns, uint32_t caller, uint32_t module, const char *name)
{
    struct maker *maker = turns->maker;
    const char *file = module == MODULE_PROGRAM ? "demo.c" : "";
    struct function_record function = {.module = module, name, file, *file != 0};
    maker_add_function(maker, &function);
    uint32_t location = maker_add_location(maker, &function, *file ? function.id : 0);
    return maker_add_stack(maker, caller, location);
}

static void add_stacks(struct turns *turns, const char *waits_in, const char *wakes_in)
{
    uint32_t trunk = add_frame(turns, STACK_WHOLE, MODULE_LIBC, "start_thread");
    for (int depth = 0; depth < STACK_DEPTH; depth++) {
        g_autofree char *name = g_strdup_printf("level_%d", depth);
        trunk = add_frame(turns, trunk, MODULE_PROGRAM, name);
    }
    for (int site = 0; site < SITE_COUNT; site++) {
        turns->work_stacks[site] = add_frame(turns, trunk, MODULE_PROGRAM, "work");
        uint32_t caller = add_frame(turns, trunk, MODULE_PROGRAM, "take_turn");
        turns->wait_stacks[site] = add_frame(turns, caller, MODULE_LIBC, waits_in);
        turns->wake_stacks[site] = add_frame(turns, caller, MODULE_LIBC, wakes_in);
    }
}

/* Their ids count from 1. */
static void add_futex_calls(struct turns *turns, uint32_t count, uint32_t expected)
{
    for (uint32_t id = 1; id <= count; id++)
        maker_add_futex_call(turns->maker, FUTEX_WAIT_PRIVATE, maker_word(id), expected);
}

static void emit(struct turns *turns, struct event_record event)
{
    turns->maker->now_ns += 1 + roll(turns->maker, 2 * MEAN_STEP_NS);
    event.cpu = event.thread % CPU_LIMIT;
    maker_emit(turns->maker, event);
}

static void run(struct turns *turns, uint32_t thread)
{
    emit(turns,
         (struct event_record){.kind = EVENT_RUN, .thread = thread, .flags = EVENT_FROM_IDLE});
    turns->running_since_ns[thread] = turns->maker->now_ns;
}

static void wake(struct turns *turns, uint32_t thread, uint32_t waker)
{
    emit(turns, (struct event_record){.kind = EVENT_WAKE,
                                      .thread = thread,
                                      .other = waker,
                                      .stack = turns->wake_stacks[roll(turns->maker, SITE_COUNT)],
                                      .flags = EVENT_IN_FUTEX});
}

/* Before that, it is sampled about once for each millisecond that it ran. */
static void block(struct turns *turns, uint32_t thread, uint32_t call)
{
    if (roll(turns->maker, NS_PER_MS) < turns->maker->now_ns - turns->running_since_ns[thread])
        emit(turns,
             (struct event_record){.kind = EVENT_SAMPLE,
                                   .thread = thread,
                                   .stack = turns->work_stacks[roll(turns->maker, SITE_COUNT)],
                                   .amount = NS_PER_MS});
    emit(turns, (struct event_record){.kind = EVENT_BLOCK,
                                      .thread = thread,
                                      .stack = turns->wait_stacks[roll(turns->maker, SITE_COUNT)],
                                      .call = call});
}

/* Leaves the first thread running, and the others waiting in call 1 or each in its own. */
static void start_threads(struct turns *turns, bool have_own_calls)
{
    for (uint32_t id = 1; id <= turns->maker->thread_count; id++) {
        ADD(turns->maker, TABLE_THREADS, thread_record, id, PROCESS, PID, PID + id, "worker",
            "demo", 1 + THREAD_READY);
    }
    run(turns, 1);
    for (uint32_t id = 2; id <= turns->maker->thread_count; id++) {
        run(turns, id);
        block(turns, id, have_own_calls ? id : 1);
    }
}

/* The holder hands one mutex to any of the others, which all wait for it. */
static void play_lock(struct turns *turns)
{
    add_stacks(turns, "pthread_mutex_lock", "pthread_mutex_unlock");
    add_futex_calls(turns, 1, 2);
    start_threads(turns, false);
    for (uint32_t holder = 1; !maker_is_done(turns->maker);) {
        uint32_t next = (holder + roll(turns->maker, turns->maker->thread_count - 1)) %
                            turns->maker->thread_count +
                        1;
        wake(turns, next, holder);
        run(turns, next);
        block(turns, holder, 1);
        holder = next;
    }
}

/* Each waits on its own semaphore for the one before, so a chain of waits is as long as the ring.
 */
static void play_ring(struct turns *turns)
{
    add_stacks(turns, "sem_wait", "sem_post");
    add_futex_calls(turns, turns->maker->thread_count, 0);
    start_threads(turns, true);
    for (uint32_t holder = 1; !maker_is_done(turns->maker);) {
        uint32_t next = holder % turns->maker->thread_count + 1;
        wake(turns, next, holder);
        run(turns, next);
        block(turns, holder, holder);
        holder = next;
    }
}

/* The first thread comes last to each barrier and wakes the others, which queue for the CPUs. */
static void play_barrier(struct turns *turns)
{
    add_stacks(turns, "pthread_barrier_wait", "pthread_barrier_wait");
    add_futex_calls(turns, 1, 0);
    start_threads(turns, false);
    uint32_t width = MIN(CPU_LIMIT, turns->maker->thread_count) - 1;
    while (!maker_is_done(turns->maker)) {
        for (uint32_t id = 2; id <= turns->maker->thread_count; id++)
            wake(turns, id, 1);
        for (uint32_t id = 2; id <= turns->maker->thread_count + width; id++) {
            if (id >= 2 + width)
                block(turns, id - width, 1);
            if (id <= turns->maker->thread_count)
                run(turns, id);
        }
    }
}

static void make_turns(struct maker *maker, void (*play)(struct turns *turns))
{
    g_autofree uint64_t *running_since_ns = g_new0(uint64_t, maker->thread_count + 1);
    maker_begin(maker, CPU_LIMIT);
    play(&(struct turns){maker, running_since_ns});
}

void make_lock(struct maker *maker)
{
    make_turns(maker, play_lock);
}

void make_ring(struct maker *maker)
{
    make_turns(maker, play_ring);
}

void make_barrier(struct maker *maker)
{
    make_turns(maker, play_barrier);
}
