/* Each prediction against a figure that is worked out by hand. */
#include "schedule.h"

static double speedup_of(const char *kind)
{
    ASK(.view = "findings");
    return ratio_of(row_with(COLUMN_KIND, kind), COLUMN_SPEEDUP);
}

static double elapsed_ms_on(const char *cpus)
{
    ASK(.view = "summary", .cpus = cpus);
    return ms_of(0, COLUMN_PREDICTED_ELAPSED);
}

#define assert_forecast(cpus, expected_ms, limit)                                                  \
    do {                                                                                           \
        assert_near(elapsed_ms_on(cpus), expected_ms);                                             \
        assert_string_equal(text_of(0, COLUMN_PREDICTED_LIMIT), limit);                            \
    } while (0)

/* Four workers take turns under one lock for 200 ms, so each works for 50. */
static void write_convoy(uint32_t cpus)
{
    uint32_t first = begin_pool(cpus, 4, 170);
    for (uint32_t turn = 0; turn < 20; turn++) {
        waits(first + turn % 4, 10 * turn, MUTEX, first + (turn + 3) % 4);
        runs(first + turn % 4, 10 * (turn + 1), "update#25");
    }
    schedule_end();
}

static void test_without_a_lock_its_critical_sections_remain(void **state G_GNUC_UNUSED)
{
    write_convoy(4);
    assert_near(speedup_of("lock"), 4);
}

static void test_a_replay_has_only_the_same_cpus(void **state G_GNUC_UNUSED)
{
    write_convoy(2);
    assert_near(speedup_of("lock"), 2);
}

static void test_a_locks_handling_goes_with_it(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    for (uint32_t i = 0; i < 2; i++) {
        runs(first + i, 60, "work");
        runs_at(first + i, 100, "update#20 > c pthread_mutex_lock", 0, 0x1000);
    }
    schedule_end();
    assert_near(speedup_of("lock"), 100.0 / 60);
}

static void test_a_lock_off_the_critical_path_wins_nothing(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 1, 100);
    uint32_t holder = new_thread("logger", 1, 0);
    uint32_t second = new_thread("logger", 1, 0);
    runs(first, 100, "work");
    runs(holder, 50, "update#25");
    waits(second, 50, MUTEX, holder);
    runs(second, 100, "update#25");
    schedule_end();
    assert_near(speedup_of("lock"), 1);
}

/* 100 ms alone, then eight workers of 50 ms each, as many at a time as there are CPUs. */
static void write_serial_start(uint32_t cpus)
{
    schedule_begin(cpus);
    uint32_t main = new_process("demo", 0, 0);
    runs(main, 100, "prepare");
    uint32_t worker = 0;
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t begin_ms = 100 + 50 * (i / cpus);
        worker = new_thread("worker", main, 100);
        queues(worker, begin_ms);
        runs(worker, begin_ms + 50, "work");
    }
    waits(main, schedule.players[worker].now_ms, JOIN, worker);
    schedule_end();
}

static void test_serial_work_is_spread_over_the_workers(void **state G_GNUC_UNUSED)
{
    write_serial_start(8);
    assert_near(speedup_of("serial"), 150 / (100.0 / 8 + 50));
}

static void test_uneven_work_is_spread_over_the_workers(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(16, 4, 100);
    runs(first, 100, "work");
    all_run(first + 1, 3, 50);
    all_wait(first + 1, 3, 100, BARRIER, first);
    schedule_end();
    assert_near(speedup_of("imbalance"), 100 / (250.0 / 4));
}

static void test_io_and_sleep_take_no_time_and_the_larger_comes_first(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    for (int time_ms = 0; time_ms < 100; time_ms += 10) {
        runs(main, time_ms + 2, "work");
        waits(main, time_ms + 5, DISK, 0);
        waits(main, time_ms + 10, NAP, 0);
    }
    schedule_end();
    assert_near(speedup_of("io"), 100.0 / 70);
    assert_near(speedup_of("sleep"), 100.0 / 50);
    assert_string_equal(text_of(table_row_at(sketch.table, 0), COLUMN_KIND), "sleep");
}

static void test_without_io_another_thread_becomes_the_limit(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    waits(first, 60, DISK, 0);
    runs(first, 100, "work");
    runs(first + 1, 70, "work");
    schedule_end();
    assert_near(speedup_of("io"), 100.0 / 70);
}

static void test_a_thread_that_waited_for_a_sleeper_gains_too(void **state G_GNUC_UNUSED)
{
    uint32_t consumer = begin_pool(2, 2, 100);
    uint32_t producer = consumer + 1;
    waits(producer, 40, NAP, 0);
    runs(producer, 70, "produce");
    waits(consumer, 60, CONDVAR, producer);
    runs(consumer, 100, "consume");
    schedule_end();
    assert_near(speedup_of("sleep"), 100.0 / (20 + 40));
}

static void test_without_a_quota_ready_time_goes(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    for (uint32_t i = 0; i < 2; i++) {
        runs(first + i, 25, "work");
        queues(first + i, 100);
    }
    ADD(TABLE_LOAD, load_record, ms(100), .throttled_ns = ms(150), .quota_millicpus = 500);
    schedule_end();
    assert_near(speedup_of("throttled"), 4);
}

static void test_eight_threads_on_two_cpus_scale_to_eight(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t worker = new_thread("worker", main, 0);
        for (uint32_t begin_ms = 10 * (i / 2); begin_ms < 400; begin_ms += 40) {
            queues(worker, begin_ms);
            runs(worker, begin_ms + 10, "work");
        }
    }
    waits(main, 400, JOIN, main + 8);
    schedule_end();
    assert_forecast("1", 800, "cpus");
    assert_forecast("2", 400, "cpus");
    assert_forecast("8", 100, "cpus");
    assert_forecast("32", 100, "threads");
}

static void test_serial_work_limits_more_cpus(void **state G_GNUC_UNUSED)
{
    write_serial_start(2);
    assert_forecast("1", 500, "cpus");
    assert_forecast("8", 150, "serial");
}

/* Eight workers, two at a time, each do a quarter of their 80 ms under a lock that is seldom
 * waited for. The 160 ms under it cannot overlap. */
static void test_a_quiet_lock_limits_more_cpus(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    for (uint32_t i = 0; i < 8; i++) {
        uint32_t worker = new_thread("worker", main, 0);
        uint32_t wave = i / 2;
        double time_ms = 82 * wave;
        queues(worker, time_ms);
        time_ms += 2 * (i % 2);
        waits(worker, time_ms, MUTEX, worker - 1);
        for (int round = 0; round < 10; round++) {
            runs(worker, time_ms + 8 * round + 2, "update#25");
            runs(worker, time_ms + 8 * round + 8, "work#12");
        }
    }
    waits(main, 328, JOIN, main + 8);
    schedule_end();
    assert_within(elapsed_ms_on("8"), 160, 8);
    assert_string_equal(text_of(0, COLUMN_PREDICTED_LIMIT), "lock");
}

static void test_a_saturated_lock_gains_nothing_from_more_cpus(void **state G_GNUC_UNUSED)
{
    write_convoy(4);
    assert_forecast("16", 200, "lock");
}

/* Each of two workers does 2 ms of its 10 outside the lock, while the other has it. */
static void test_one_cpu_must_do_all_the_work(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 154);
    for (uint32_t turn = 0; turn < 20; turn++) {
        waits(first + turn % 2, 8 * turn, MUTEX, first + (turn + 1) % 2);
        runs(first + turn % 2, 8 * turn + 8, "update#25");
        runs(first + turn % 2, 8 * turn + 10, "work#12");
    }
    schedule_end();
    assert_forecast("1", 200, "cpus");
    assert_forecast("16", 162, "lock");
}

/* On one CPU the last to reach a barrier need not be the slowest. Here the slowest, with 30 ms to
 * the others' 10, is by turns the second and the first of three. */
static void test_all_leave_a_barrier_with_the_slowest(void **state G_GNUC_UNUSED)
{
    schedule_begin(1);
    uint32_t main = new_process("demo", 0, 0);
    uint32_t last = main + 3;
    for (int i = 0; i < 3; i++)
        new_thread("worker", main, 0);
    double time_ms = 0;
    for (uint32_t round = 0; round < 4; round++) {
        for (uint32_t i = 0; i < 3; i++) {
            queues(main + 1 + i, time_ms);
            time_ms += i == (round + 1) % 2 ? 30 : 10;
            runs(main + 1 + i, time_ms, "work");
        }
        all_wait(main + 1, 2, time_ms, BARRIER, last);
    }
    waits(main, time_ms, JOIN, last);
    schedule_end();
    assert_near(elapsed_ms_on("4"), 120);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(test_without_a_lock_its_critical_sections_remain),
        SKETCH_TEST(test_a_replay_has_only_the_same_cpus),
        SKETCH_TEST(test_a_locks_handling_goes_with_it),
        SKETCH_TEST(test_a_lock_off_the_critical_path_wins_nothing),
        SKETCH_TEST(test_serial_work_is_spread_over_the_workers),
        SKETCH_TEST(test_uneven_work_is_spread_over_the_workers),
        SKETCH_TEST(test_io_and_sleep_take_no_time_and_the_larger_comes_first),
        SKETCH_TEST(test_without_io_another_thread_becomes_the_limit),
        SKETCH_TEST(test_a_thread_that_waited_for_a_sleeper_gains_too),
        SKETCH_TEST(test_without_a_quota_ready_time_goes),
        SKETCH_TEST(test_eight_threads_on_two_cpus_scale_to_eight),
        SKETCH_TEST(test_serial_work_limits_more_cpus),
        SKETCH_TEST(test_a_quiet_lock_limits_more_cpus),
        SKETCH_TEST(test_a_saturated_lock_gains_nothing_from_more_cpus),
        SKETCH_TEST(test_one_cpu_must_do_all_the_work),
        SKETCH_TEST(test_all_leave_a_barrier_with_the_slowest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
