/* For the tests of lost time: says what each thread does, one stretch after another, and writes
 * that as a sketch. Each stretch begins where the thread's last ended, and a thread exits after its
 * last. Times are in milliseconds. */
#pragma once

#include <linux/futex.h>
#include <math.h>
#include <sys/stat.h>

#include "sketch.h"

/* Why a thread blocks. */
struct reason {
    const char *code; /* as for stack(), below the thread's routine */
    const char *call;
    uint64_t arguments[3];
    uint32_t file_type;
    const char *file_name;
    bool serves_requests;
    const char *waker_code;
    bool has_timeout;
};

#define FUTEX_REASON(code, word, operation, value, waker)                                          \
    ((struct reason){code, "futex", {word, operation, value}, .waker_code = (waker)})
#define MUTEX_AT(word)                                                                             \
    FUTEX_REASON("update#20 > c pthread_mutex_lock", word, FUTEX_WAIT_PRIVATE, 2,                  \
                 "update#29 > c pthread_mutex_unlock")
#define MUTEX MUTEX_AT(0x1000)
#define CONDVAR                                                                                    \
    FUTEX_REASON("take#30 > c pthread_cond_wait", 0x2000, FUTEX_WAIT_BITSET_PRIVATE, 0,            \
                 "give#35 > c pthread_cond_signal")
#define BARRIER                                                                                    \
    FUTEX_REASON("meet#40 > c pthread_barrier_wait", 0x3000, FUTEX_WAIT_PRIVATE, 0,                \
                 "meet#40 > c pthread_barrier_wait")
#define JOIN FUTEX_REASON("finish#50 > c pthread_join", 0x4000, FUTEX_WAIT_BITSET, 102, NULL)
#define DISK ((struct reason){"load#60 > c read", "read", {3}, S_IFREG, "/data/input"})
#define PIPE ((struct reason){"receive#70 > c read", "read", {4}, S_IFIFO, "pipe"})
#define REQUEST ((struct reason){"listen#80 > c read", "read", {5}, S_IFSOCK, "client", true})
#define NAP ((struct reason){"pause#90 > c nanosleep", "nanosleep"})

struct player {
    const char *name; /* that of its routine too */
    uint32_t process;
    uint32_t pid;
    bool is_main;
    bool is_running;
    uint32_t arrival_flags;
    double now_ms;
};

enum {
    PLAYER_LIMIT = 2048
};

static struct schedule {
    uint32_t cpus;
    uint32_t process_count;
    struct player players[PLAYER_LIMIT]; /* by thread id */
    GArray *events;
    GHashTable *ids; /* of stacks and calls, by their text */
} schedule;

/* Forgets any earlier one. */
static inline void schedule_begin(uint32_t cpus)
{
    sketch_reset();
    memset(sketch.counts, 0, sizeof sketch.counts);
    sketch_begin();
    schedule = (struct schedule){cpus, .events = g_array_new(0, 0, sizeof(struct event_record)),
                                 .ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, 0)};
}

static inline void schedule_add(double time_ms, struct event_record event)
{
    event.time_ns = ms(time_ms);
    event.cpu = event.thread % schedule.cpus;
    g_array_append_val(schedule.events, event);
}

static inline uint32_t schedule_known_id(const char *text)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(schedule.ids, text));
}

static inline uint32_t schedule_note_id(const char *text, uint32_t id)
{
    g_hash_table_insert(schedule.ids, g_strdup(text), GUINT_TO_POINTER(id));
    return id;
}

static inline uint32_t schedule_stack(uint32_t thread, const char *code)
{
    const struct player *player = &schedule.players[thread];
    g_autofree char *text = player->is_main
                                ? g_strconcat("main > ", code, NULL)
                                : g_strconcat("c start_thread > ", player->name, " > ", code, NULL);
    return schedule_known_id(text) ?: schedule_note_id(text, stack(text));
}

static inline uint32_t schedule_call(struct reason reason)
{
    const uint64_t *arguments = reason.arguments;
    g_autofree char *text = g_strdup_printf("%s(%" G_GUINT64_FORMAT ")", reason.call, arguments[0]);
    if (schedule_known_id(text))
        return schedule_known_id(text);
    uint32_t id = ++sketch.counts[TABLE_CALLS];
    ADD(TABLE_CALLS, call_record, id, reason.call, 0, reason.file_type, 4,
        {arguments[0], arguments[1], arguments[2], reason.has_timeout}, reason.file_name,
        arguments[0], reason.serves_requests);
    return schedule_note_id(text, id);
}

static inline uint32_t schedule_player(struct player player, uint32_t maker)
{
    uint32_t id = ++sketch.counts[TABLE_THREADS];
    assert_in_range(id, 1, PLAYER_LIMIT - 1);
    player.pid = player.pid ?: 100 + id;
    player.arrival_flags = EVENT_FROM_IDLE;
    schedule.players[id] = player;
    ADD(TABLE_THREADS, thread_record, id, player.process, player.pid, 100 + id, player.name,
        schedule.players[player.pid - 100].name, .allowed_cpus = schedule.cpus);
    schedule_add(player.now_ms,
                 (struct event_record){.kind = EVENT_START, .thread = id, .other = maker});
    return id;
}

/* The main thread of a new process. `maker` may be 0. */
static inline uint32_t new_process(const char *name, uint32_t maker, double time_ms)
{
    return schedule_player(
        (struct player){name, ++schedule.process_count, .is_main = true, .now_ms = time_ms}, maker);
}

/* Threads of one name are a pool. */
static inline uint32_t new_thread(const char *name, uint32_t maker, double time_ms)
{
    const struct player *parent = &schedule.players[maker];
    return schedule_player((struct player){name, parent->process, parent->pid, .now_ms = time_ms},
                           maker);
}

static inline void schedule_arrive(uint32_t thread)
{
    struct player *player = &schedule.players[thread];
    if (!player->is_running)
        schedule_add(player->now_ms, (struct event_record){.kind = EVENT_RUN,
                                                           .thread = thread,
                                                           .flags = player->arrival_flags});
    player->is_running = true;
    player->arrival_flags = EVENT_FROM_IDLE;
}

static inline void schedule_leave(uint32_t thread, struct event_record event)
{
    schedule_arrive(thread);
    event.thread = thread;
    schedule_add(schedule.players[thread].now_ms, event);
    schedule.players[thread].is_running = false;
}

/* It is sampled about once a millisecond, with these flags and this word. */
static inline void runs_at(uint32_t thread, double until_ms, const char *code, uint32_t flags,
                           uint64_t word)
{
    struct player *player = &schedule.players[thread];
    schedule_arrive(thread);
    int count = (int)ceil(until_ms - player->now_ms);
    double period_ms = (until_ms - player->now_ms) / count;
    struct event_record sample = {.kind = EVENT_SAMPLE,
                                  .thread = thread,
                                  .stack = schedule_stack(thread, code),
                                  .flags = flags,
                                  .address = word};
    for (int i = 0; i < count; i++) {
        sample.amount = ms(period_ms);
        schedule_add(player->now_ms + (i + 0.5) * period_ms, sample);
    }
    player->now_ms = until_ms;
}

static inline void runs(uint32_t thread, double until_ms, const char *code)
{
    runs_at(thread, until_ms, code, 0, 0);
}

static inline void polls(uint32_t thread, double until_ms)
{
    runs_at(thread, until_ms, "poll_flag#15", EVENT_POLLING, 0x5000);
}

/* It is ready, and gets a CPU that was busy. One that was running is preempted. */
static inline void queues(uint32_t thread, double until_ms)
{
    struct player *player = &schedule.players[thread];
    if (until_ms == player->now_ms)
        return;
    if (player->is_running)
        schedule_leave(thread, (struct event_record){.kind = EVENT_PREEMPT});
    player->arrival_flags = 0;
    player->now_ms = until_ms;
}

/* Having been woken, it is ready while an idle CPU wakes up. */
static inline void rouses_cpu(uint32_t thread, double until_ms)
{
    schedule.players[thread].now_ms = until_ms;
}

/* Without a `waker`, an interrupt ends the wait. */
static inline void waits(uint32_t thread, double until_ms, struct reason reason, uint32_t waker)
{
    if (until_ms == schedule.players[thread].now_ms)
        return;
    schedule_leave(thread, (struct event_record){.kind = EVENT_BLOCK,
                                                 .stack = schedule_stack(thread, reason.code),
                                                 .call = schedule_call(reason)});
    struct event_record wake = {.kind = EVENT_WAKE, .thread = thread, .other = waker};
    wake.flags = waker ? 0 : EVENT_BY_INTERRUPT;
    if (waker && reason.waker_code) {
        wake.stack = schedule_stack(waker, reason.waker_code);
        wake.flags = EVENT_IN_FUTEX;
    }
    schedule_add(until_ms, wake);
    schedule.players[thread].now_ms = until_ms;
}

/* Begins a program whose main thread only waits for the first of `count` workers, and returns that.
 * The others have the ids after it. */
static inline uint32_t begin_pool(uint32_t cpus, uint32_t count, double end_ms)
{
    schedule_begin(cpus);
    uint32_t main = new_process("demo", 0, 0);
    for (uint32_t i = 0; i < count; i++)
        new_thread("worker", main, 0);
    waits(main, end_ms, JOIN, main + 1);
    return main + 1;
}

static inline void all_run(uint32_t first, uint32_t count, double until_ms)
{
    for (uint32_t i = 0; i < count; i++)
        runs(first + i, until_ms, "work");
}

static inline void all_wait(uint32_t first, uint32_t count, double until_ms, struct reason reason,
                            uint32_t waker)
{
    for (uint32_t i = 0; i < count; i++)
        waits(first + i, until_ms, reason, waker);
}

static inline void loses_events(double from_ms, double to_ms)
{
    schedule_add(from_ms, (struct event_record){.kind = EVENT_GAP_BEGIN});
    schedule_add(to_ms, (struct event_record){.kind = EVENT_GAP_END, .amount = 1});
}

static inline int schedule_compare(const void *first_pointer, const void *second_pointer)
{
    const struct event_record *first = first_pointer;
    const struct event_record *second = second_pointer;
    return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

/* Events of one instant stay in the order in which they were told. */
static inline void schedule_end(void)
{
    double end_ms = 0;
    for (uint32_t id = 1; id <= sketch.counts[TABLE_THREADS]; id++) {
        schedule_leave(id, (struct event_record){.kind = EVENT_EXIT});
        end_ms = MAX(end_ms, schedule.players[id].now_ms);
    }
    g_array_sort(schedule.events, schedule_compare);
    for (uint32_t i = 0; i < schedule.events->len; i++)
        recording_batch_add(sketch.batch, TABLE_EVENTS,
                            &g_array_index(schedule.events, struct event_record, i));
    recording_batch_flush(sketch.batch);
    sketch_end(end_ms);
    g_array_unref(schedule.events);
    g_hash_table_unref(schedule.ids);
}

static inline double ms_of(uint32_t row, enum column column)
{
    return is_null(row, column) ? NAN : (double)table_number(sketch.table, row, column) / NS_PER_MS;
}

static inline double ratio_of(uint32_t row, enum column column)
{
    return is_null(row, column) ? NAN : table_cell(sketch.table, row, column)->share;
}

#define assert_within(value, expected, tolerance)                                                  \
    do {                                                                                           \
        if (!(fabs((value) - (expected)) <= (tolerance)))                                          \
            fail_msg("%s is %g, not %g", #value, (double)(value), (double)(expected));             \
    } while (0)
/* Lost time is dealt out in small quanta, so it is not exact. */
#define assert_near(value, expected) assert_within(value, expected, 0.005 * (expected) + 0.005)
