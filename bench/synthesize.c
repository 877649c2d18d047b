/* Usage: synthesize lock|ring|barrier THREADS EVENTS FILE
 *
 * Writes a recording of a made-up program on 64 CPUs, with about that many events. Equal arguments
 * give equal files. */
#include <err.h>
#include <glib/gstdio.h>
#include <linux/futex.h>

#include "base/units.h"
#include "recording/writer.h"

enum {
    CPU_COUNT = 64,
    SITE_COUNT = 4,       /* lines that work, wait and wake */
    STACK_DEPTH = 12,     /* below each */
    MEAN_STEP_NS = 2000,  /* between events */
    FIRST_WORD = 1 << 20, /* the address of a futex */
    MODULE_PROGRAM = 1,
    MODULE_LIBC = 2,
};

#define ADD(maker, table, type, ...)                                                               \
    recording_batch_add((maker)->batch, table, &(struct type){__VA_ARGS__})

struct maker {
    struct recording_batch *batch;
    GRand *dice;
    uint32_t counts[TABLE_LIMIT];
    uint32_t thread_count;
    uint64_t event_count;
    uint64_t now_ns;
    uint64_t *running_since_ns; /* by thread id */
    uint32_t work_stacks[SITE_COUNT];
    uint32_t wait_stacks[SITE_COUNT];
    uint32_t wake_stacks[SITE_COUNT];
};

static uint32_t roll(struct maker *maker, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(maker->dice, 0, (int32_t)limit);
}

static uint32_t add_frame(struct maker *maker, uint32_t caller, uint32_t module, const char *name)
{
    uint32_t id = ++maker->counts[TABLE_LOCATIONS];
    const char *file = module == MODULE_PROGRAM ? "demo.c" : "";
    ADD(maker, TABLE_LOCATIONS, location_record, id, module, FRAME_NATIVE, id);
    ADD(maker, TABLE_FUNCTIONS, function_record, id, module, name, file, *file != 0);
    ADD(maker, TABLE_SYMBOLS, symbol_record, id, id, file, *file ? id : 0);
    ADD(maker, TABLE_STACKS, stack_record, STACK_FIRST_ID + id - 1, caller, id);
    return STACK_FIRST_ID + id - 1;
}

static void add_stacks(struct maker *maker, const char *waits_in, const char *wakes_in)
{
    uint32_t trunk = add_frame(maker, STACK_WHOLE, MODULE_LIBC, "start_thread");
    for (int depth = 0; depth < STACK_DEPTH; depth++) {
        g_autofree char *name = g_strdup_printf("level_%d", depth);
        trunk = add_frame(maker, trunk, MODULE_PROGRAM, name);
    }
    for (int site = 0; site < SITE_COUNT; site++) {
        maker->work_stacks[site] = add_frame(maker, trunk, MODULE_PROGRAM, "work");
        uint32_t caller = add_frame(maker, trunk, MODULE_PROGRAM, "take_turn");
        maker->wait_stacks[site] = add_frame(maker, caller, MODULE_LIBC, waits_in);
        maker->wake_stacks[site] = add_frame(maker, caller, MODULE_LIBC, wakes_in);
    }
}

/* Their ids count from 1. */
static void add_futex_calls(struct maker *maker, uint32_t count, uint32_t expected)
{
    for (uint32_t id = 1; id <= count; id++)
        ADD(maker, TABLE_CALLS, call_record, id, "futex", 0, 0, 4,
            {FIRST_WORD + UINT64_C(64) * id, FUTEX_WAIT_PRIVATE, expected});
}

static void emit(struct maker *maker, struct event_record event)
{
    maker->now_ns += 1 + roll(maker, 2 * MEAN_STEP_NS);
    maker->event_count++;
    event.time_ns = maker->now_ns;
    event.cpu = event.thread % CPU_COUNT;
    recording_batch_add(maker->batch, TABLE_EVENTS, &event);
}

static void run(struct maker *maker, uint32_t thread)
{
    emit(maker,
         (struct event_record){.kind = EVENT_RUN, .thread = thread, .flags = EVENT_FROM_IDLE});
    maker->running_since_ns[thread] = maker->now_ns;
}

static void wake(struct maker *maker, uint32_t thread, uint32_t waker)
{
    emit(maker, (struct event_record){.kind = EVENT_WAKE,
                                      .thread = thread,
                                      .other = waker,
                                      .stack = maker->wake_stacks[roll(maker, SITE_COUNT)],
                                      .flags = EVENT_IN_FUTEX});
}

/* Before that, it is sampled about once for each millisecond that it ran. */
static void block(struct maker *maker, uint32_t thread, uint32_t call)
{
    if (roll(maker, NS_PER_MS) < maker->now_ns - maker->running_since_ns[thread])
        emit(maker, (struct event_record){.kind = EVENT_SAMPLE,
                                          .thread = thread,
                                          .stack = maker->work_stacks[roll(maker, SITE_COUNT)],
                                          .amount = NS_PER_MS});
    emit(maker, (struct event_record){.kind = EVENT_BLOCK,
                                      .thread = thread,
                                      .stack = maker->wait_stacks[roll(maker, SITE_COUNT)],
                                      .call = call});
}

/* Leaves the first thread running, and the others waiting in call 1 or each in its own. */
static void start_threads(struct maker *maker, bool have_own_calls)
{
    for (uint32_t id = 1; id <= maker->thread_count; id++) {
        ADD(maker, TABLE_THREADS, thread_record, id, 1, 100, 100 + id, "worker", "demo",
            1 + THREAD_READY);
    }
    run(maker, 1);
    for (uint32_t id = 2; id <= maker->thread_count; id++) {
        run(maker, id);
        block(maker, id, have_own_calls ? id : 1);
    }
}

/* The holder hands one mutex to any of the others, which all wait for it. */
static void make_lock(struct maker *maker, uint64_t event_count)
{
    add_stacks(maker, "pthread_mutex_lock", "pthread_mutex_unlock");
    add_futex_calls(maker, 1, 2);
    start_threads(maker, false);
    for (uint32_t holder = 1; maker->event_count < event_count;) {
        uint32_t next = (holder + roll(maker, maker->thread_count - 1)) % maker->thread_count + 1;
        wake(maker, next, holder);
        run(maker, next);
        block(maker, holder, 1);
        holder = next;
    }
}

/* Each waits on its own semaphore for the one before, so a chain of waits is as long as the ring.
 */
static void make_ring(struct maker *maker, uint64_t event_count)
{
    add_stacks(maker, "sem_wait", "sem_post");
    add_futex_calls(maker, maker->thread_count, 0);
    start_threads(maker, true);
    for (uint32_t holder = 1; maker->event_count < event_count;) {
        uint32_t next = holder % maker->thread_count + 1;
        wake(maker, next, holder);
        run(maker, next);
        block(maker, holder, holder);
        holder = next;
    }
}

/* The first thread comes last to each barrier and wakes the others, which queue for the CPUs. */
static void make_barrier(struct maker *maker, uint64_t event_count)
{
    add_stacks(maker, "pthread_barrier_wait", "pthread_barrier_wait");
    add_futex_calls(maker, 1, 0);
    start_threads(maker, false);
    uint32_t width = MIN(CPU_COUNT, maker->thread_count) - 1;
    while (maker->event_count < event_count) {
        for (uint32_t id = 2; id <= maker->thread_count; id++)
            wake(maker, id, 1);
        for (uint32_t id = 2; id <= maker->thread_count + width; id++) {
            if (id >= 2 + width)
                block(maker, id - width, 1);
            if (id <= maker->thread_count)
                run(maker, id);
        }
    }
}

typedef void shape(struct maker *maker, uint64_t event_count);

static shape *find_shape(const char *name)
{
    return strcmp(name, "lock") == 0      ? make_lock
           : strcmp(name, "ring") == 0    ? make_ring
           : strcmp(name, "barrier") == 0 ? make_barrier
                                          : NULL;
}

static void write_recording(struct recording_writer *writer, shape *make, uint32_t thread_count,
                            uint64_t event_count)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(0);
    g_autofree uint64_t *running_since_ns = g_new0(uint64_t, thread_count + 1);
    struct maker maker = {recording_batch_create(writer), dice, .thread_count = thread_count,
                          .running_since_ns = running_since_ns};
    ADD(&maker, TABLE_RUN, run_record, "demo", "./demo", .collector = "kernel",
        .measures = MEASURE_SAMPLES | MEASURE_SWITCHES | MEASURE_WAKES, .cpus = CPU_COUNT);
    ADD(&maker, TABLE_SEGMENT, segment_record, 0);
    ADD(&maker, TABLE_MODULES, module_record, MODULE_PROGRAM, MODULE_FILE, "/opt/demo");
    ADD(&maker, TABLE_MODULES, module_record, MODULE_LIBC, MODULE_FILE, "/lib/libc.so.6");
    make(&maker, event_count);
    ADD(&maker, TABLE_END, end_record, maker.now_ns, END_DURATION);
    recording_batch_destroy(maker.batch);
}

int main(int argc, char **argv)
{
    guint64 thread_count = 0;
    guint64 event_count = 0;
    if (argc != 5 || !find_shape(argv[1]) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 2, INT32_MAX, &thread_count, NULL) ||
        !g_ascii_string_to_unsigned(argv[3], 10, 1, UINT64_MAX, &event_count, NULL))
        errx(2, "usage: synthesize lock|ring|barrier THREADS EVENTS FILE");
    int fd = g_creat(argv[4], 0600);
    if (fd < 0)
        err(1, "cannot create %s", argv[4]);

    struct recording_writer *writer = recording_writer_create(fd, argv[4]);
    write_recording(writer, find_shape(argv[1]), (uint32_t)thread_count, event_count);
    GError *error = NULL;
    if (!recording_writer_check(writer, &error))
        errx(1, "%s", error->message);
    recording_writer_destroy(writer);
    return 0;
}
