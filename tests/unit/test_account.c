/* The rules for charging lost time, each on a schedule whose answer is worked out by hand. */
#include "analysis/cause.h"
#include "schedule.h"

#define CORE_MS(...) ((const double[CAUSE_LIMIT]){__VA_ARGS__})

/* Every cause that is not named must have nothing. */
static void check_causes(const char *time, const double *expected_ms)
{
    ASK(.view = "causes", .time = time);
    double whole_ms = 0;
    for (enum cause cause = 0; cause < CAUSE_LIMIT; cause++)
        whole_ms += cause == CAUSE_UNUSED ? 0 : expected_ms[cause];
    for (enum cause cause = 0; cause < CAUSE_LIMIT; cause++) {
        const char *name = cause_infos[cause].name;
        double found_ms =
            cause == CAUSE_DEADLOCK ? 0 : ms_of(row_with(COLUMN_CAUSE, name), COLUMN_SECONDS);
        if (!(fabs(found_ms - expected_ms[cause]) <= 0.003 * whole_ms))
            fail_msg("%s has %g ms, not %g", name, found_ms, expected_ms[cause]);
    }
}

#define assert_causes(...) check_causes(NULL, CORE_MS(__VA_ARGS__))

/* `kinds` are in order, with a space between. */
static void assert_findings(const char *kinds)
{
    ASK(.view = "findings");
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < row_count(); i++)
        g_string_append_printf(found, "%s%s", i ? " " : "",
                               text_of(table_row_at(sketch.table, i), COLUMN_KIND));
    assert_string_equal(found->str, kinds);
}

static double waits_ms(const char *kind, enum column column)
{
    ASK(.view = "waits");
    return ms_of(row_with(COLUMN_KIND, kind), column);
}

static void test_one_thread_leaves_the_other_cpus_unused(void **state G_GNUC_UNUSED)
{
    schedule_begin(8);
    runs(new_process("demo", 0, 0), 100, "work");
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 100, [CAUSE_UNUSED] = 700);
    assert_findings("");
}

static void test_a_second_thread_counts_as_a_worker(void **state G_GNUC_UNUSED)
{
    runs(begin_pool(8, 1, 100), 100, "work");
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 100, [CAUSE_SERIAL] = 100, [CAUSE_UNUSED] = 600);
}

static void test_a_reader_and_a_writer_do_not_count_as_workers(void **state G_GNUC_UNUSED)
{
    schedule_begin(128);
    uint32_t reader = new_process("demo", 0, 0);
    uint32_t writer = new_thread("write_out", reader, 0);
    uint32_t first = new_thread("compress", reader, 0);
    new_thread("compress", reader, 0);
    all_run(first, 2, 100);
    for (int time_ms = 10; time_ms <= 100; time_ms += 10) {
        waits(reader, time_ms - 0.5, CONDVAR, first);
        runs(reader, time_ms, "read_block");
        waits(writer, time_ms - 0.25, CONDVAR, first + 1);
        runs(writer, time_ms, "write_block");
    }
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 207.5, [CAUSE_UNUSED] = 12800 - 207.5);
    assert_findings("");
    ASK(.view = "summary");
    assert_number(0, COLUMN_WORKERS, 2);
}

static void test_one_busy_thread_does_not_make_its_peers_spares(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(1000, 500, 100);
    runs(first, 100, "work");
    all_run(first + 1, 499, 1);
    all_wait(first + 1, 499, 100, BARRIER, first);
    schedule_end();
    ASK(.view = "summary");
    assert_number(0, COLUMN_WORKERS, 500);
}

static void test_threads_that_hardly_run_are_spares(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(1000, 500, 100);
    all_run(first, 3, 100);
    all_run(first + 3, 497, 0.1);
    all_wait(first + 3, 497, 100, CONDVAR, first);
    schedule_end();
    ASK(.view = "summary");
    assert_number(0, COLUMN_WORKERS, 3);
}

static void test_waiting_while_all_cpus_work_costs_nothing(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 4, 100);
    all_run(first, 2, 50);
    all_wait(first + 2, 2, 50, MUTEX, first);
    all_run(first + 2, 2, 100);
    all_wait(first, 2, 100, MUTEX, first + 2);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 200);
    assert_findings("");
    assert_near(waits_ms("mutex", COLUMN_WAIT), 200);
    assert_near(waits_ms("mutex", COLUMN_LOST), 0);
}

/* For the last 100 ms, one of five workers runs, two are ready and two wait for a lock. */
static void write_queue_beside_lock(uint32_t cpus)
{
    uint32_t first = begin_pool(cpus, 5, 150);
    for (uint32_t i = 0; i < 5; i++) {
        for (uint32_t turn = 0; turn < 5; turn++) {
            if ((i + turn) % 5 < cpus)
                runs(first + i, 10 * (turn + 1), "work");
            else
                queues(first + i, 10 * (turn + 1));
        }
    }
    runs(first, 150, "update#25");
    queues(first + 1, 150);
    queues(first + 2, 150);
    all_wait(first + 3, 2, 150, MUTEX, first);
}

static void test_ready_threads_come_before_lock_waiters(void **state G_GNUC_UNUSED)
{
    write_queue_beside_lock(3);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 250, [CAUSE_PREEMPTED] = 200);
    write_queue_beside_lock(4);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 300, [CAUSE_PREEMPTED] = 200, [CAUSE_LOCK] = 100);
}

static void test_a_quota_makes_ready_time_throttled(void **state G_GNUC_UNUSED)
{
    write_queue_beside_lock(3);
    ADD(TABLE_LOAD, load_record, ms(150), .throttled_ns = ms(150), .quota_millicpus = 2000);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 250, [CAUSE_THROTTLED] = 150, [CAUSE_PREEMPTED] = 50);
}

static void test_a_lock_waiter_idles_at_most_one_cpu(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(8, 8, 120);
    all_run(first, 8, 20);
    runs(first, 120, "update#25");
    all_wait(first + 1, 2, 120, MUTEX, first);
    all_wait(first + 3, 5, 120, BARRIER, first);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 260, [CAUSE_LOCK] = 200, [CAUSE_IMBALANCE] = 500);
}

static void test_lock_waiters_share_the_idle_cpus_equally(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 5, 150);
    for (uint32_t i = 0; i < 5; i++) {
        queues(first + i, 10 * i);
        runs(first + i, 10 * (i + 1), "work");
        queues(first + i, 50);
    }
    runs(first, 150, "update#25");
    all_wait(first + 1, 3, 150, MUTEX, first);
    waits(first + 4, 150, MUTEX_AT(0x1100), first);
    schedule_end();
    ASK(.view = "waits");
    assert_within(ms_of(table_row_at(sketch.table, 0), COLUMN_LOST), 150, 3);
    assert_within(ms_of(table_row_at(sketch.table, 1), COLUMN_LOST), 50, 3);
}

/* Each worker waits for the one before, and the first for `reason`. */
static void write_chain(uint32_t count, struct reason reason)
{
    uint32_t first = begin_pool(count, count, 104);
    all_run(first, count, 4);
    waits(first, 104, reason, 0);
    for (uint32_t i = 1; i < count; i++)
        waits(first + i, 104, CONDVAR, first + i - 1);
    schedule_end();
}

static void test_a_chain_ends_in_a_blocked_threads_own_cause(void **state G_GNUC_UNUSED)
{
    write_chain(4, DISK);
    assert_causes([CAUSE_EFFECTIVE] = 16, [CAUSE_IO] = 400);
    assert_near(waits_ms("file", COLUMN_LOST), 400);
    assert_near(waits_ms("condvar", COLUMN_LOST), 0);
    assert_findings("io");
    assert_string_equal(text_of(0, COLUMN_FUNCTION), "load");

    write_chain(4, NAP);
    assert_causes([CAUSE_EFFECTIVE] = 16, [CAUSE_SLEEP] = 400);
    assert_findings("sleep");

    write_chain(4, REQUEST);
    assert_causes([CAUSE_EFFECTIVE] = 16, [CAUSE_NO_WORK] = 400);
    assert_findings("");
}

static void test_a_chain_of_a_thousand_has_the_same_end(void **state G_GNUC_UNUSED)
{
    write_chain(1000, DISK);
    assert_causes([CAUSE_EFFECTIVE] = 4000, [CAUSE_IO] = 100000);
}

static void test_a_worker_whose_peers_wait_or_have_ended_is_imbalance(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 100);
    runs(first, 100, "work");
    all_run(first + 1, 3, 40);
    all_wait(first + 1, 2, 100, BARRIER, first);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 220, [CAUSE_IMBALANCE] = 180);
    assert_findings("imbalance");
}

/* The main thread works alone for 100 ms, then makes four workers that work for as long. */
static void write_serial_start(void)
{
    schedule_begin(4);
    uint32_t main = new_process("demo", 0, 0);
    runs(main, 100, "prepare#7");
    for (int i = 0; i < 4; i++)
        runs(new_thread("worker", main, 100), 200, "work");
    waits(main, 200, JOIN, main + 1);
    schedule_end();
}

static void test_work_before_the_workers_begin_is_serial(void **state G_GNUC_UNUSED)
{
    write_serial_start();
    assert_causes([CAUSE_EFFECTIVE] = 500, [CAUSE_SERIAL] = 300);
    assert_findings("serial");
    assert_string_equal(text_of(0, COLUMN_FUNCTION), "prepare");
    assert_number(0, COLUMN_LINE, 7);
}

static void test_a_chain_crosses_processes(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 200);
    uint32_t feeder = new_process("feeder", 1, 0);
    waits(feeder, 60, DISK, 0);
    runs(feeder, 100, "parse");
    waits(first, 100, PIPE, feeder);
    all_wait(first + 1, 3, 100, CONDVAR, first);
    all_run(first, 4, 200);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 440, [CAUSE_IO] = 240, [CAUSE_SERIAL] = 120);
    assert_near(waits_ms("file", COLUMN_LOST), 240);
}

static void test_a_chain_passes_through_an_idle_pool(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 200);
    uint32_t helper = new_thread("helper", 1, 0);
    uint32_t fetcher = new_thread("helper", 1, 0);
    for (int i = 0; i < 200; i++)
        waits(new_thread("helper", 1, 0), 200, NAP, 0);
    waits(fetcher, 100, DISK, 0);
    waits(helper, 100, CONDVAR, fetcher);
    all_wait(first, 4, 100, CONDVAR, helper);
    all_run(first, 4, 200);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 400, [CAUSE_IO] = 400);
    assert_near(waits_ms("sleep", COLUMN_LOST), 0);
    assert_findings("io");
}

static void spins_in_runtime(uint32_t thread, double until_ms)
{
    runs_at(thread, until_ms, "GOMP_barrier > gomp_team_barrier_wait_end", EVENT_POLLING, 0);
}

static void test_a_runtimes_spin_follows_the_chain(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 400);
    all_run(first, 4, 100);
    runs(first, 300, "work");
    waits(first, 400, DISK, 0);
    for (uint32_t i = 1; i < 4; i++)
        spins_in_runtime(first + i, 400);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 600, [CAUSE_IMBALANCE] = 600, [CAUSE_IO] = 400);
}

static void test_polling_with_no_chain_is_spin(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    runs(first, 100, "work");
    polls(first + 1, 100);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 100, [CAUSE_SPIN] = 100);
    assert_findings("spin");
    assert_string_equal(text_of(0, COLUMN_FUNCTION), "poll_flag");
}

static void test_spinning_on_a_lock_is_the_locks(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 3, 100);
    runs(first, 100, "update#25");
    for (uint32_t i = 1; i < 3; i++)
        runs_at(first + i, 100, "update#20 > c pthread_spin_lock", EVENT_POLLING | EVENT_LOCKING,
                0x1000);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 100, [CAUSE_LOCK] = 200);
    ASK(.view = "waits");
    assert_number(row_with(COLUMN_KIND, "mutex"), COLUMN_HOLDER_LINE, 25);
}

static void test_spinning_for_a_thread_without_a_cpu_is_oversubscription(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(1, 2, 100);
    polls(first, 60);
    queues(first, 100);
    queues(first + 1, 60);
    runs(first + 1, 100, "work");
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 40, [CAUSE_OVERSUBSCRIPTION] = 60);
    assert_findings("oversubscription");
    ASK(.view = "summary");
    assert_ms(0, COLUMN_OVERSUBSCRIBED, 100);
}

static void test_waking_a_cpu_is_part_of_the_price_of_the_wait(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    runs(first, 100, "work");
    for (int time_ms = 0; time_ms < 100; time_ms++) {
        runs(first + 1, time_ms + 0.5, "work");
        waits(first + 1, time_ms + 0.8, time_ms < 50 ? MUTEX : CONDVAR, first);
        rouses_cpu(first + 1, time_ms + 1);
    }
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 150, [CAUSE_LOCK] = 25, [CAUSE_IMBALANCE] = 15,
                  [CAUSE_OVERHEAD] = 10);
}

static void test_a_gap_is_unknown_and_gives_no_speedup(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    runs(first, 100, "update#25");
    runs(first + 1, 10, "work");
    waits(first + 1, 60, MUTEX, first);
    runs(first + 1, 100, "work");
    loses_events(70, 90);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 110, [CAUSE_LOCK] = 50, [CAUSE_UNKNOWN] = 40);
    assert_findings("lock");
    assert_true(is_null(0, COLUMN_SPEEDUP));
    ASK(.view = "summary", .cpus = "4");
    assert_true(is_null(0, COLUMN_PREDICTED_ELAPSED));
    ASK(.view = "concurrency");
    assert_ms(row_with(COLUMN_CLASS, "unknown"), COLUMN_SECONDS, 20);
    assert_ms(row_with(COLUMN_CLASS, "idle"), COLUMN_SECONDS, 0);
}

static void test_a_range_of_time_has_its_own_account(void **state G_GNUC_UNUSED)
{
    write_serial_start();
    check_causes("50ms..150ms", CORE_MS([CAUSE_EFFECTIVE] = 250, [CAUSE_SERIAL] = 150));
    check_causes("120ms..180ms", CORE_MS([CAUSE_EFFECTIVE] = 240));
    write_chain(4, DISK);
    check_causes("2ms..52ms", CORE_MS([CAUSE_EFFECTIVE] = 8, [CAUSE_IO] = 192));
}

static void test_workers_that_wait_throughout_a_range_still_count(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 200);
    runs(first, 200, "update#25");
    all_run(first + 1, 3, 50);
    all_wait(first + 1, 3, 150, MUTEX, first);
    all_run(first + 1, 3, 200);
    schedule_end();
    check_causes("60ms..140ms", CORE_MS([CAUSE_EFFECTIVE] = 80, [CAUSE_LOCK] = 240));
}

/* Its steps outgrow memory, and its last wait is too long for one step. */
static void test_a_long_run_has_the_same_account(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 70000);
    for (int time_ms = 0; time_ms < 60000; time_ms += 2) {
        all_run(first, 2, time_ms + 1);
        runs(first, time_ms + 2, "update#25");
        waits(first + 1, time_ms + 2, MUTEX, first);
    }
    all_wait(first, 2, 70000, DISK, 0);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 90000, [CAUSE_LOCK] = 30000, [CAUSE_IO] = 20000);
    assert_true(sketch.profile->steps.spilled_blocks >= 2);
}

/* Four CPUs are busy for 40 ms, three for 30, one for 20 and none for 10. */
static void write_staircase(void)
{
    uint32_t first = begin_pool(4, 4, 100);
    for (uint32_t i = 0; i < 4; i++)
        runs(first + i, 40, "wide");
    for (uint32_t i = 0; i < 3; i++)
        runs(first + i, 70, "middle");
    runs(first, 90, "narrow");
    waits(first, 100, DISK, 0);
    schedule_end();
}

static void test_the_histogram_of_busy_cpus(void **state G_GNUC_UNUSED)
{
    static const double times_ms[] = {10, 20, 0, 30, 40};
    static const char *const classes[] = {"idle", "poor", "poor", "ok", "ideal"};
    write_staircase();
    ASK(.view = "concurrency");
    assert_int_equal(row_count(), 5);
    for (uint32_t busy = 0; busy <= 4; busy++) {
        assert_number(busy, COLUMN_CPUS_BUSY, busy);
        assert_ms(busy, COLUMN_SECONDS, times_ms[busy]);
        assert_string_equal(text_of(busy, COLUMN_CLASS), classes[busy]);
    }
}

static void test_a_functions_time_is_split_by_class(void **state G_GNUC_UNUSED)
{
    write_staircase();
    ASK(.view = "hotspots", .columns = "function,poor_s,ok_s,ideal_s,elapsed_share");
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "wide"), COLUMN_IDEAL), 160);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "wide"), COLUMN_POOR), 0);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "middle"), COLUMN_OK), 90);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "narrow"), COLUMN_POOR), 20);
    assert_near(ratio_of(row_with(COLUMN_FUNCTION, "wide"), COLUMN_ELAPSED_SHARE), 0.4);
    assert_near(ratio_of(row_with(COLUMN_FUNCTION, "narrow"), COLUMN_ELAPSED_SHARE), 0.2);
}

static void test_the_critical_path_goes_through_wakers(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 3, 100);
    runs(first + 2, 80, "aside");
    waits(first + 1, 20, DISK, 0);
    runs(first + 1, 50, "produce");
    runs(first + 1, 70, "tidy");
    runs(first, 10, "warm_up");
    waits(first, 50, CONDVAR, first + 1);
    queues(first, 55);
    runs(first, 100, "consume");
    schedule_end();
    ASK(.view = "summary");
    assert_ms(0, COLUMN_CRITICAL_CPU, 75);
    assert_ms(0, COLUMN_CRITICAL_READY, 5);
    assert_ms(0, COLUMN_CRITICAL_WAIT, 20);
    assert_near(waits_ms("file", COLUMN_CRITICAL), 20);
    ASK(.view = "hotspots", .columns = "function,critical_s");
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "produce"), COLUMN_CRITICAL), 30);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "consume"), COLUMN_CRITICAL), 45);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "aside"), COLUMN_CRITICAL), 0);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "tidy"), COLUMN_CRITICAL), 0);
    assert_near(ms_of(row_with(COLUMN_FUNCTION, "warm_up"), COLUMN_CRITICAL), 0);
}

static void assert_holder(const char *function, uint32_t line)
{
    ASK(.view = "waits");
    assert_string_equal(text_of(row_with(COLUMN_KIND, "mutex"), COLUMN_HOLDER_FUNCTION), function);
    assert_number(row_with(COLUMN_KIND, "mutex"), COLUMN_HOLDER_LINE, line);
}

static void test_the_holder_is_what_the_waker_ran_during_the_wait(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 3, 200);
    runs(first, 80, "before#3");
    runs(first, 110, "update#25 > sort");
    runs(first, 120, "update#26");
    runs(first, 200, "after#4");
    runs(first + 1, 80, "work");
    waits(first + 1, 120, MUTEX, first);
    runs(first + 2, 200, "bystander#5");
    schedule_end();
    assert_holder("update", 25);
}

static void test_a_holder_that_blocks_is_found_where_it_blocks(void **state G_GNUC_UNUSED)
{
    struct reason disk = DISK;
    disk.code = "update#27 > c read";
    uint32_t first = begin_pool(2, 2, 100);
    all_run(first, 2, 10);
    waits(first, 90, disk, 0);
    runs(first, 100, "update#28");
    waits(first + 1, 100, MUTEX, first);
    schedule_end();
    assert_holder("update", 27);
}

static void test_a_sample_does_not_join_two_uses_of_an_address(void **state G_GNUC_UNUSED)
{
    const char *code = "append#60 > c pthread_mutex_lock";
    uint32_t first = begin_pool(2, 2, 100);
    runs(first, 100, "work");
    waits(first + 1, 20, MUTEX, first);
    runs(first + 1, 49, "work");
    runs_at(first + 1, 50, code, EVENT_IN_FUTEX, 0x1000);
    waits(first + 1, 70,
          FUTEX_REASON(code, 0x1000, FUTEX_WAIT_PRIVATE, 2, "append#69 > c pthread_mutex_unlock"),
          first);
    schedule_end();
    ASK(.view = "waits");
    assert_number(row_with(COLUMN_FUNCTION, "update"), COLUMN_WAIT_COUNT, 1);
    assert_number(row_with(COLUMN_FUNCTION, "append"), COLUMN_WAIT_COUNT, 1);
}

static void test_a_lock_passes_from_holder_to_holder(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(3, 3, 200);
    all_run(first, 3, 10);
    runs(first, 20, "update#24");
    runs(first, 200, "after#4");
    waits(first + 1, 20, MUTEX, first);
    runs(first + 1, 100, "update#25");
    waits(first + 2, 100, MUTEX, first + 1);
    schedule_end();
    assert_holder("update", 25);
}

static void test_a_timed_wait_that_is_often_signalled_is_no_sleep(void **state G_GNUC_UNUSED)
{
    struct reason timed = CONDVAR;
    timed.has_timeout = true;
    uint32_t first = begin_pool(2, 2, 100);
    for (uint32_t turn = 0; turn < 10; turn++) {
        uint32_t busy = first + turn % 2;
        uint32_t idle = first + 1 - turn % 2;
        runs(busy, turn * 10 + 10, "interpret");
        waits(idle, turn * 10 + 9, timed, 0);
        waits(idle, turn * 10 + 10, timed, busy);
    }
    schedule_end();
    ASK("causes");
    assert_near(ms_of(row_with(COLUMN_CAUSE, "sleep"), COLUMN_SECONDS), 0);
    assert_near(ms_of(row_with(COLUMN_CAUSE, "imbalance"), COLUMN_SECONDS), 100);
}

static void test_taking_turns_at_an_empty_queue_is_not_the_locks_fault(void **state G_GNUC_UNUSED)
{
    schedule_begin(4);
    uint32_t main = new_process("demo", 0, 0);
    for (int i = 0; i < 4; i++)
        new_thread("worker", main, 0);
    runs(main, 100, "produce");
    waits(main + 1, 100, CONDVAR, main);
    all_wait(main + 2, 3, 100, MUTEX, main + 1);
    all_run(main + 1, 4, 200);
    waits(main, 200, JOIN, main + 1);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 500, [CAUSE_SERIAL] = 300);
}

static void test_taking_turns_at_accept_is_no_work(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(4, 4, 200);
    waits(first, 100, REQUEST, 0);
    all_wait(first + 1, 3, 100, MUTEX, first);
    all_run(first, 4, 200);
    schedule_end();
    assert_causes([CAUSE_EFFECTIVE] = 400, [CAUSE_NO_WORK] = 400);
}

/* The main thread naps between looks at a worker that is busy for `busy_ms` of every 10. */
static void write_watched_worker(double busy_ms)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    uint32_t worker = new_thread("worker", main, 0);
    for (int time_ms = 0; time_ms < 100; time_ms += 10) {
        runs(worker, time_ms + busy_ms, "work");
        waits(worker, time_ms + 10, NAP, 0);
        waits(main, time_ms + 8, NAP, 0);
        runs(main, time_ms + 10, "look");
    }
    schedule_end();
}

static void test_sleeping_beside_a_saturated_worker_is_waiting_for_it(void **state G_GNUC_UNUSED)
{
    write_watched_worker(10);
    assert_findings("serial");
    write_watched_worker(5);
    assert_findings("sleep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(test_one_thread_leaves_the_other_cpus_unused),
        SKETCH_TEST(test_a_second_thread_counts_as_a_worker),
        SKETCH_TEST(test_a_reader_and_a_writer_do_not_count_as_workers),
        SKETCH_TEST(test_one_busy_thread_does_not_make_its_peers_spares),
        SKETCH_TEST(test_threads_that_hardly_run_are_spares),
        SKETCH_TEST(test_waiting_while_all_cpus_work_costs_nothing),
        SKETCH_TEST(test_ready_threads_come_before_lock_waiters),
        SKETCH_TEST(test_a_quota_makes_ready_time_throttled),
        SKETCH_TEST(test_a_lock_waiter_idles_at_most_one_cpu),
        SKETCH_TEST(test_lock_waiters_share_the_idle_cpus_equally),
        SKETCH_TEST(test_a_chain_ends_in_a_blocked_threads_own_cause),
        SKETCH_TEST(test_a_chain_of_a_thousand_has_the_same_end),
        SKETCH_TEST(test_a_worker_whose_peers_wait_or_have_ended_is_imbalance),
        SKETCH_TEST(test_work_before_the_workers_begin_is_serial),
        SKETCH_TEST(test_a_chain_crosses_processes),
        SKETCH_TEST(test_a_chain_passes_through_an_idle_pool),
        SKETCH_TEST(test_a_runtimes_spin_follows_the_chain),
        SKETCH_TEST(test_polling_with_no_chain_is_spin),
        SKETCH_TEST(test_spinning_on_a_lock_is_the_locks),
        SKETCH_TEST(test_spinning_for_a_thread_without_a_cpu_is_oversubscription),
        SKETCH_TEST(test_waking_a_cpu_is_part_of_the_price_of_the_wait),
        SKETCH_TEST(test_a_gap_is_unknown_and_gives_no_speedup),
        SKETCH_TEST(test_a_range_of_time_has_its_own_account),
        SKETCH_TEST(test_workers_that_wait_throughout_a_range_still_count),
        SKETCH_TEST(test_a_long_run_has_the_same_account),
        SKETCH_TEST(test_the_histogram_of_busy_cpus),
        SKETCH_TEST(test_a_functions_time_is_split_by_class),
        SKETCH_TEST(test_the_critical_path_goes_through_wakers),
        SKETCH_TEST(test_the_holder_is_what_the_waker_ran_during_the_wait),
        SKETCH_TEST(test_a_holder_that_blocks_is_found_where_it_blocks),
        SKETCH_TEST(test_a_sample_does_not_join_two_uses_of_an_address),
        SKETCH_TEST(test_a_lock_passes_from_holder_to_holder),
        SKETCH_TEST(test_a_timed_wait_that_is_often_signalled_is_no_sleep),
        SKETCH_TEST(test_taking_turns_at_an_empty_queue_is_not_the_locks_fault),
        SKETCH_TEST(test_taking_turns_at_accept_is_no_work),
        SKETCH_TEST(test_sleeping_beside_a_saturated_worker_is_waiting_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
