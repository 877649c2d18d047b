/* Thread states, weights, pools and the naming of waits. */
#include <sys/stat.h>

#include "sketch.h"

static void assert_states(const char *name, double cpu_ms, double ready_ms, double wait_ms,
                          double unknown_ms)
{
    uint32_t row = row_with(COLUMN_NAME, name);
    assert_ms(row, COLUMN_CPU_TIME, cpu_ms);
    assert_ms(row, COLUMN_READY, ready_ms);
    assert_ms(row, COLUMN_WAIT, wait_ms);
    assert_ms(row, COLUMN_UNKNOWN, unknown_ms);
    assert_ms(row, COLUMN_LIFETIME, cpu_ms + ready_ms + wait_ms + unknown_ms);
}

/* One CPU. # running, - ready, . blocked; a character is 10 ms.
 *
 *   main    ###--#....
 *   child    --##-##
 */
static void draw_two_threads(void)
{
    sketch_begin();
    uint32_t parent = thread_in("main", THREAD_RUNNING);
    uint32_t child = declare_thread("child", 0);
    EVENT(10, .kind = EVENT_START, .thread = child, .other = parent);
    EVENT(30, .kind = EVENT_PREEMPT, .thread = parent, .other = child);
    EVENT(50, .kind = EVENT_PREEMPT, .thread = child, .other = parent);
    EVENT(60, .kind = EVENT_BLOCK, .thread = parent, .other = child, .stack = stack("main"));
    EVENT(80, .kind = EVENT_EXIT, .thread = child);
    sketch_end(100);
}

static void states_add_up_to_the_lifetime(void **state G_GNUC_UNUSED)
{
    draw_two_threads();
    ASK("threads");
    assert_states("main", 40, 20, 40, 0);
    assert_states("child", 40, 30, 0, 0);
    assert_true(is_null(0, COLUMN_KERNEL));
    ASK("waits");
    assert_ms(0, COLUMN_WAIT, 40);
    assert_number(0, COLUMN_OPEN_COUNT, 1);
}

static void a_time_range_cuts_intervals(void **state G_GNUC_UNUSED)
{
    draw_two_threads();
    ASK("threads", .time = "25ms..65ms");
    assert_states("main", 15, 20, 5, 0);
    assert_states("child", 25, 15, 0, 0);
    ASK("threads", .time = "85ms..");
    assert_int_equal(row_count(), 1);
    assert_states("main", 0, 0, 15, 0);
    ASK("summary", .time = "..45ms");
    assert_ms(0, COLUMN_ELAPSED, 45);
}

/*   early   ##--######   woken at 19, before it blocks at 20
 *   twice   ##...-####   the same, but a second wake ends the wait
 *   never   ##....####   runs again without any wake
 */
static void a_wake_may_come_before_its_block(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t early = thread_in("early", THREAD_RUNNING);
    uint32_t twice = thread_in("twice", THREAD_RUNNING);
    uint32_t never = thread_in("never", THREAD_RUNNING);
    EVENT(19, .kind = EVENT_WAKE, .thread = early, .other = never, .stack = stack("poster"));
    EVENT(19, .kind = EVENT_WAKE, .thread = twice);
    for (uint32_t thread = early; thread <= never; thread++)
        EVENT(20, .kind = EVENT_BLOCK, .thread = thread);
    EVENT(40, .kind = EVENT_RUN, .thread = early);
    EVENT(50, .kind = EVENT_WAKE, .thread = twice);
    EVENT(60, .kind = EVENT_RUN, .thread = twice);
    EVENT(60, .kind = EVENT_RUN, .thread = never);
    sketch_end(100);
    ASK("threads");
    assert_states("early", 80, 20, 0, 0);
    assert_states("twice", 60, 10, 30, 0);
    assert_states("never", 60, 0, 40, 0);
    ASK("waits", .by = "thread");
    assert_string_equal(text_of(row_with(COLUMN_NAME, "early"), COLUMN_WAKER_FUNCTION), "poster");
    assert_true(is_null(row_with(COLUMN_NAME, "never"), COLUMN_WAKER));
}

/* The gap lasts from 20 to 50, on one CPU or another.
 *
 *   busy    ##???#####
 *   woken   ..???..-##
 *   silent  ..????????
 */
static void a_gap_is_unknown_time(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t busy = thread_in("busy", THREAD_RUNNING);
    uint32_t woken = thread_in("woken", THREAD_BLOCKED);
    thread_in("silent", THREAD_BLOCKED);
    EVENT(20, .kind = EVENT_GAP_BEGIN, .cpu = 0);
    EVENT(30, .kind = EVENT_GAP_BEGIN, .cpu = 1);
    EVENT(35, .kind = EVENT_BLOCK, .thread = busy, .cpu = 2);
    EVENT(40, .kind = EVENT_GAP_END, .cpu = 0, .amount = 7);
    EVENT(50, .kind = EVENT_GAP_END, .cpu = 1, .amount = 5);
    samples(60, busy, stack("work"), 1);
    EVENT(70, .kind = EVENT_WAKE, .thread = woken);
    EVENT(80, .kind = EVENT_RUN, .thread = woken);
    sketch_end(100);
    ASK("threads");
    assert_states("busy", 70, 0, 0, 30);
    assert_states("woken", 20, 10, 40, 30);
    assert_states("silent", 0, 0, 20, 80);
    assert_true(has_note("12 events were lost"));
}

static void cpu_time_follows_the_cpu_clock(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_READY);
    /* The first run gains 3 ms, of which only 1 fits before it; the last has 4 stolen. */
    const struct {
        double from_ms, to_ms, adjust_ms;
    } runs[] = {{1, 11, 3}, {20, 30, 0}, {40, 50, -4}};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        EVENT(runs[i].from_ms, .kind = EVENT_RUN, .thread = thread);
        EVENT(runs[i].to_ms, .kind = EVENT_PREEMPT, .thread = thread,
              .cpu_adjust_ns = (int64_t)(runs[i].adjust_ms * NS_PER_MS));
    }
    sketch_end(50);
    ASK("threads");
    assert_states("main", 29, 21, 0, 0);
    ASK("threads", .time = "..11ms");
    assert_states("main", 11, 0, 0, 0);
}

static void a_file_may_start_at_any_segment(void **state G_GNUC_UNUSED)
{
    sketch_begin_at(1000, MEASURE_SWITCHES | MEASURE_WAKES);
    for (uint32_t time_ms = 1000; time_ms <= 1100; time_ms += 100) {
        ADD(TABLE_THREADS, thread_record, 1, 1, 101, 101, "main", "demo", 1 + THREAD_BLOCKED,
            .stack = stack("main > nap"), .call = call("nanosleep", 0, 0));
        sketch_segment(time_ms + 100);
    }
    ASK("waits");
    assert_int_equal(row_count(), 1);
    assert_ms(0, COLUMN_WAIT, 200);
    assert_number(0, COLUMN_WAIT_COUNT, 1);
    assert_string_equal(text_of(0, COLUMN_OBJECT), "nanosleep in nap");
    ASK("summary");
    assert_ms(0, COLUMN_ELAPSED, 200);
    assert_number(0, COLUMN_PARTIAL, true);
}

static void segments_do_not_multiply_rows(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    for (uint32_t time_ms = 0; time_ms < 500; time_ms += 10) {
        uint32_t user = stack("main > c lock");
        uint32_t kernel = stack("k do_futex > k futex_wait");
        EVENT(time_ms, .kind = EVENT_SAMPLE, .thread = thread, .stack = user,
              .kernel_stack = kernel, .amount = ms(1));
        EVENT(time_ms + 1, .kind = EVENT_BLOCK, .thread = thread, .stack = user,
              .kernel_stack = kernel, .call = call("futex", 0x40, 0));
        EVENT(time_ms + 9, .kind = EVENT_WAKE, .thread = thread);
        EVENT(time_ms + 9, .kind = EVENT_RUN, .thread = thread);
        sketch_segment(time_ms + 10);
    }
    ASK("waits");
    assert_in_range(sketch.profile->waits->len + sketch.profile->samples->len, 2, 6);
    assert_ms(0, COLUMN_WAIT, 400);
    assert_number(0, COLUMN_WAIT_COUNT, 50);
    assert_string_equal(text_of(0, COLUMN_REASON), "futex_wait");
    ASK("hotspots");
    assert_ms(row_with(COLUMN_FUNCTION, "futex_wait"), COLUMN_SELF, 100);
}

static void without_switches_waits_are_not_measured(void **state G_GNUC_UNUSED)
{
    sketch_begin_at(0, MEASURE_SAMPLES);
    samples(50, thread_in("main", THREAD_RUNNING), stack("main"), 30);
    sketch_end(100);
    ASK("threads");
    assert_ms(0, COLUMN_CPU_TIME, 30);
    assert_ms(0, COLUMN_UNKNOWN, 70);
    assert_true(is_null(0, COLUMN_WAIT) && is_null(0, COLUMN_READY));
}

static void samples_are_scaled_by_weight_to_cpu_time(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    samples(10, thread, stack("fast_rate"), 30);
    EVENT(20, .kind = EVENT_SAMPLE, .thread = thread, .stack = stack("slow_rate"),
          .amount = ms(10));
    sketch_end(60);
    ASK("hotspots");
    assert_ms(row_with(COLUMN_FUNCTION, "fast_rate"), COLUMN_SELF, 45);
    assert_ms(row_with(COLUMN_FUNCTION, "slow_rate"), COLUMN_SELF, 15);
}

/* Runs `count` threads of 0.3 ms from `from_ms` on. Every `period`th gets a sample. */
static void add_short_threads(const char *routine, double from_ms, uint32_t count, uint32_t period)
{
    g_autofree char *creator = g_strconcat("main > start_", routine, NULL);
    g_autofree char *path = g_strconcat("c clone3 > c start_thread > ", routine, NULL);
    uint32_t creation_stack = stack(creator);
    uint32_t sample_stack = stack(path);
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("worker-%u", i);
        uint32_t thread = declare_thread(name, 0);
        double time_ms = from_ms + i * 0.3;
        EVENT(time_ms, .kind = EVENT_START, .thread = thread, .other = 1, .stack = creation_stack);
        EVENT(time_ms, .kind = EVENT_RUN, .thread = thread);
        samples(time_ms, thread, sample_stack, i % period == 0);
        EVENT(time_ms + 0.3, .kind = EVENT_EXIT, .thread = thread);
    }
}

static void short_threads_get_their_share(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    samples(0, thread_in("main", THREAD_RUNNING), stack("main"), 600);
    add_short_threads("brief", 0, 2000, 4);
    add_short_threads("missed", 600, 100, 100);
    sketch_end(630);
    ASK("hotspots");
    assert_ms(row_with(COLUMN_FUNCTION, "main"), COLUMN_SELF, 630);
    assert_ms(row_with(COLUMN_FUNCTION, "brief"), COLUMN_SELF, 600);
    assert_ms(row_with(COLUMN_FUNCTION, "missed"), COLUMN_SELF, 3);
    assert_ms(row_with(COLUMN_FUNCTION, "[not sampled]"), COLUMN_SELF, 27);
    assert_true(is_null(row_with(COLUMN_FUNCTION, "[not sampled]"), COLUMN_USER));

    ASK("hotspots", .by = "thread", .filters = LIST("pool=brief"));
    assert_int_equal(row_count(), 2000);
    for (uint32_t row = 0; row < row_count(); row++)
        assert_ms(row, COLUMN_SELF, 0.3);
    ASK("threads", .by = "pool");
    assert_number(row_with(COLUMN_POOL, "worker-#/brief"), COLUMN_THREADS, 2000);
    assert_number(row_with(COLUMN_POOL, "worker-#/missed"), COLUMN_THREADS, 100);
}

static void pools_look_past_start_up_code(void **state G_GNUC_UNUSED)
{
    const char *const cases[][2] = {
        {"main", "demo/main"},
        {"c 0x100 > c 0x200 > serve > work", "demo/serve"},
        {"c clone3 > std::thread::_State_impl<F>::_M_run() | job() > work", "demo/job"},
        {"0x100 > 0x200 > 0x300 > 0x400", "demo/demo+0x300"},
    };
    sketch_begin();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        samples(0, thread_in("demo", THREAD_RUNNING), stack(cases[i][0]), 1);
    samples(0, thread_in("demo", THREAD_RUNNING), stack_under(STACK_TOO_DEEP, "serve"), 1);
    sketch_end(1);
    ASK("threads", .by = "pool");
    assert_int_equal(row_count(), G_N_ELEMENTS(cases) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_number(row_with(COLUMN_POOL, cases[i][1]), COLUMN_THREADS, 1);
}

static void a_wait_is_told_by_call_file_and_kernel_stack(void **state G_GNUC_UNUSED)
{
    const struct {
        const char *name;
        uint32_t file_type;
        const char *reason, *kind, *object;
    } cases[] = {
        {"futex", 0, "futex_wait", "futex", "futex in main (0x3)"},
        {"read", S_IFIFO, "pipe_read", "pipe", "fd 3"},
        {"recvfrom", S_IFSOCK, "sk_wait_data", "socket", "fd 3"},
        {"fdatasync", S_IFREG, "jbd2_log_wait_commit", "file", "fd 3"},
        {"flock", S_IFREG, "locks_lock_inode_wait", "file_lock", "fd 3"},
        {"write", S_IFIFO, "handle_mm_fault", "page_fault", "page fault in main"},
        {"wait4", 0, "do_wait", "child", "wait4 in main"},
        {"select", 0, "do_select", "poll", "select in main"},
        {"poll", 0, "do_sys_poll", "sleep", "poll in main"}, /* of no descriptors */
        {"restart_syscall", 0, "do_nanosleep", "sleep", "restart_syscall in main"},
        {"read", S_IFCHR, "n_tty_read", "other", "fd 3"},
    };
    sketch_begin();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *kernel =
            g_strdup_printf("k do_syscall_64 > k %s > k schedule > k __schedule > k bpf_trace_run4",
                            cases[i].reason);
        EVENT(0, .kind = EVENT_BLOCK, .thread = thread_in("demo", THREAD_RUNNING),
              .stack = stack("main > c call"), .kernel_stack = stack(kernel),
              .call = call(cases[i].name, 3, cases[i].file_type));
    }
    sketch_end(1);
    ASK("waits");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t row = row_with(COLUMN_REASON, cases[i].reason);
        assert_string_equal(text_of(row, COLUMN_KIND), cases[i].kind);
        assert_string_equal(text_of(row, COLUMN_OBJECT), cases[i].object);
    }
}

static void an_object_has_its_costliest_site_and_no_bystander(void **state G_GNUC_UNUSED)
{
    const struct {
        const char *site;
        double wait_ms;
        const char *waker;
        uint32_t flags;
    } waits[] = {
        {"main > longest#3 > c lock", 8, "other", 0},
        {"main > often#7 | std::mutex::lock() > c lock", 2, "holder#9 > c unlock", 0},
        {"main > often#7 | std::mutex::lock() > c lock", 1, "holder#9 > c unlock", 0},
        {"main > often#7 > c lock", 6, "bystander", EVENT_BY_INTERRUPT},
    };
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    uint32_t other = thread_in("other", THREAD_RUNNING);
    uint32_t futex = call("futex", 0x40, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
        double time_ms = (double)i * 10;
        EVENT(time_ms, .kind = EVENT_BLOCK, .thread = thread, .stack = stack(waits[i].site),
              .call = futex);
        EVENT(time_ms + waits[i].wait_ms, .kind = EVENT_WAKE, .thread = thread, .other = other,
              .stack = stack(waits[i].waker), .flags = waits[i].flags);
        EVENT(time_ms + 10, .kind = EVENT_RUN, .thread = thread);
    }
    sketch_end(40);
    ASK("waits");
    assert_int_equal(row_count(), 1);
    assert_int_equal(sketch.profile->waits->len, 3);
    assert_ms(0, COLUMN_WAIT, 17);
    assert_ms(0, COLUMN_LONGEST, 8);
    assert_string_equal(text_of(0, COLUMN_FUNCTION), "often");
    assert_number(0, COLUMN_LINE, 7);
    assert_string_equal(text_of(0, COLUMN_WAKER), "interrupt");
    assert_true(is_null(0, COLUMN_WAKER_FUNCTION));
    ASK("waits", .time = "..30ms", .filters = LIST("function=often", "object=0x40"));
    assert_string_equal(text_of(0, COLUMN_WAKER_FUNCTION), "holder");
    assert_number(0, COLUMN_WAKER_LINE, 9);
}

static void a_closure_without_debug_information_is_one_pool(void **state G_GNUC_UNUSED)
{
    /* Functions marked as libc's have no file, as if they had been built without -g. */
#define STARTER(type)                                                                              \
    "c std::thread::_State_impl<std::thread::_Invoker<std::tuple<" type ">>>::_M_run"
    const struct {
        const char *creator, *path, *pool;
        uint32_t size;
    } cases[] = {
        {"loop", STARTER("main::{lambda()@1}") " > a", "demo/main::{lambda@1}", 3},
        {"loop", STARTER("main::{lambda()@1}") " > b", "demo/main::{lambda@1}", 3},
        {"loop", "tail_called", "demo/main::{lambda@1}", 3},
        {"other", STARTER("Job<int>, long") " > a", "demo/Job", 1},
        {"table", STARTER("void (*)(int), int") " > first", "demo/first", 1},
        {"table", STARTER("void (*)(int), int") " > second", "demo/second", 1},
        {"wrap", STARTER("std::function<void ()> ") " > third", "demo/third", 1},
        {"rust", "c std::sys::backtrace::__rust_begin_short_backtrace > a", "demo/{{closure}}", 2},
        {"rust", "c std::sys::backtrace::__rust_begin_short_backtrace > b", "demo/{{closure}}", 2},
    };
    sketch_begin();
    uint32_t parent = thread_in("demo", THREAD_RUNNING);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint32_t thread = declare_thread("demo", 0);
        EVENT(0, .kind = EVENT_START, .thread = thread, .other = parent,
              .stack = stack(cases[i].creator));
        EVENT(0, .kind = EVENT_RUN, .thread = thread);
        samples(0, thread, stack_under(stack("c clone3"), cases[i].path), 1);
    }
    sketch_end(1);
    ASK("threads", .by = "pool");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_number(row_with(COLUMN_POOL, cases[i].pool), COLUMN_THREADS, cases[i].size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(states_add_up_to_the_lifetime),
        SKETCH_TEST(a_time_range_cuts_intervals),
        SKETCH_TEST(a_wake_may_come_before_its_block),
        SKETCH_TEST(a_gap_is_unknown_time),
        SKETCH_TEST(cpu_time_follows_the_cpu_clock),
        SKETCH_TEST(a_file_may_start_at_any_segment),
        SKETCH_TEST(segments_do_not_multiply_rows),
        SKETCH_TEST(without_switches_waits_are_not_measured),
        SKETCH_TEST(samples_are_scaled_by_weight_to_cpu_time),
        SKETCH_TEST(short_threads_get_their_share),
        SKETCH_TEST(pools_look_past_start_up_code),
        SKETCH_TEST(a_wait_is_told_by_call_file_and_kernel_stack),
        SKETCH_TEST(an_object_has_its_costliest_site_and_no_bystander),
        SKETCH_TEST(a_closure_without_debug_information_is_one_pool),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
