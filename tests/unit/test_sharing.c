/* Which stalls are sharing, and which are cache misses, on hand-built samples. */
#include "analysis/cause.h"
#include "schedule.h"

#define LINE UINT64_C(0x10000)
#define HEAP UINT64_C(0x40000000)
#define READS (ACCESS_STALLS | ACCESS_HOT)
#define WRITES (READS | ACCESS_WRITES)

static void adds_access(uint32_t thread, double time_ms, const char *code, uint64_t address,
                        uint32_t flags)
{
    schedule_add(time_ms, (struct event_record){.kind = EVENT_ACCESS,
                                                .thread = thread,
                                                .stack = schedule_stack(thread, code),
                                                .address = address,
                                                .amount = 8,
                                                .flags = flags});
}

/* Each of its samples, in whole milliseconds, shows this access. */
static void uses(uint32_t thread, double until_ms, uint64_t address, uint32_t flags)
{
    const char *code = flags & ACCESS_WRITES ? "store#11" : "load#12";
    for (int time_ms = (int)schedule.players[thread].now_ms; time_ms < until_ms; time_ms++) {
        runs(thread, time_ms + 1, code);
        adds_access(thread, time_ms + 0.5, code, address, flags);
    }
}

static void is_watched(uint32_t thread, double time_ms, uint64_t word, uint64_t interval_ns)
{
    schedule_add(time_ms, (struct event_record){.kind = EVENT_WATCH,
                                                .thread = thread,
                                                .address = word,
                                                .amount = interval_ns});
    if (interval_ns)
        adds_access(thread, time_ms, "store#11", word, ACCESS_WATCHED | ACCESS_HOT | ACCESS_WRITES);
}

static void is_named(uint64_t address, const char *name)
{
    ADD(TABLE_DATA_NAMES, data_name_record, 0, 1, address, MODULE_PROGRAM, NAME_GLOBAL, name);
}

static double cause_ms(const char *cause)
{
    ASK(.view = "causes");
    return ms_of(row_with(COLUMN_CAUSE, cause), COLUMN_SECONDS);
}

static void assert_no_sharing(void)
{
    schedule_end();
    assert_near(cause_ms("false_sharing") + cause_ms("true_sharing"), 0);
    ASK(.view = "sharing");
    assert_int_equal(row_count(), 0);
    assert_true(has_note("No samples show threads contending"));
}

static void test_neighbours_that_write_share_falsely(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 200);
    is_named(LINE, "stats[0].hits");
    is_named(LINE + 8, "stats[1].hits");
    for (uint32_t i = 0; i < 2; i++) {
        uses(first + i, 100, LINE + UINT64_C(8) * i, WRITES);
        runs(first + i, 200, "work");
    }
    schedule_end();
    assert_within(cause_ms("false_sharing"), 200, 2);
    assert_within(cause_ms("effective"), 200, 2);
    ASK(.view = "findings");
    assert_int_equal(row_count(), 1);
    assert_string_equal(text_of(0, COLUMN_OBJECT), "stats");
    assert_number(0, COLUMN_LINE, 11);
    assert_number(0, COLUMN_IS_CEILING, true);
    assert_within(ratio_of(0, COLUMN_SPEEDUP), 2, 0.03);
    ASK(.view = "sharing");
    assert_string_equal(text_of(0, COLUMN_VERDICT), "false");
    assert_number(0, COLUMN_THREADS, 2);
}

static void test_the_same_bytes_are_shared_truly(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 100);
    uses(first, 100, LINE, WRITES);
    uses(first + 1, 100, LINE + 4, READS);
    schedule_end();
    assert_within(cause_ms("true_sharing"), 200, 2);
}

static void test_a_slot_that_passes_to_a_new_thread_is_still_its_own(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 200);
    for (uint32_t i = 0; i < 2; i++) {
        uses(first + i, 100, LINE + UINT64_C(8) * i, WRITES);
        uses(new_thread("worker", 1, 100), 200, LINE + 8 - UINT64_C(8) * i, WRITES);
    }
    schedule_end();
    assert_within(cause_ms("false_sharing"), 400, 4);
}

static void
test_lines_that_are_apart_or_only_read_are_hot_but_not_shared(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 160);
    for (uint32_t i = 0; i < 2; i++) {
        uses(first + i, 100, LINE + 56 + UINT64_C(8) * i, WRITES);
        uses(first + i, 160, HEAP, READS);
    }
    assert_no_sharing();
    ASK(.view = "memory");
    assert_int_equal(row_count(), 3);
    uint32_t hottest = table_row_at(sketch.table, 0);
    assert_number(hottest, COLUMN_ADDRESS, HEAP);
    assert_ms(hottest, COLUMN_STALL, 120);
    assert_true(is_null(hottest, COLUMN_VERDICT));
    ASK(.view = "memory", .filters = LIST("function=store"));
    assert_int_equal(row_count(), 2);
    ASK(.view = "memory", .by = "object", .filters = LIST("object=*in store"));
    assert_int_equal(row_count(), 1);
    assert_ms(0, COLUMN_STALL, 200);
}

enum pastime {
    BLOCKING,
    QUEUEING,
    SPINNING,
    WORKING,
};

/* Turns are of 1 to `longest_ms` milliseconds. */
static void take_turns(enum pastime pastime, int longest_ms)
{
    uint32_t first = begin_pool(2, 2, 1000);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int turn = 0, end_ms = 0; end_ms < 1000; turn = !turn) {
        end_ms += g_rand_int_range(dice, 1, longest_ms + 1);
        uses(first + turn, end_ms, LINE + UINT64_C(8) * turn, WRITES);
        if (pastime == BLOCKING)
            waits(first + !turn, end_ms, CONDVAR, first + turn);
        else if (pastime == QUEUEING)
            queues(first + !turn, end_ms);
        else
            runs_at(first + !turn, end_ms, "other#13", pastime == SPINNING ? EVENT_MAY_POLL : 0, 0);
    }
}

static void test_threads_that_take_turns_do_not_share(void **state G_GNUC_UNUSED)
{
    for (enum pastime pastime = BLOCKING; pastime <= WORKING; pastime++) {
        take_turns(pastime, pastime == WORKING ? 20 : 2);
        assert_no_sharing();
    }
}

/* Each turn is shorter than the time between two samples, so both threads seem always present. */
static void test_turns_between_barriers_are_no_sharing(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 200);
    for (int step = 0; step < 400; step++) {
        uint32_t turn = step % 2;
        double end_ms = (step + 1) / 2.0;
        double time_ms = (schedule.players[first + turn].now_ms + end_ms) / 2;
        runs(first + turn, end_ms, "store#11");
        adds_access(first + turn, time_ms, "store#11", LINE + UINT64_C(8) * turn, WRITES);
        schedule_arrive(first + !turn);
        schedule.players[first + !turn].now_ms = end_ms - 0.01;
        waits(first + !turn, end_ms, BARRIER, first + turn);
    }
    assert_no_sharing();
}

static void test_a_line_that_passes_to_another_object_is_judged_anew(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 200);
    for (uint32_t i = 0; i < 2; i++) {
        uses(first + i, 100, LINE + UINT64_C(8) * i, WRITES);
        uses(first + i, 101, LINE, i ? WRITES : WRITES | ACCESS_RENEWED);
        uses(first + i, 200, LINE, WRITES);
    }
    schedule_end();
    assert_within(cause_ms("false_sharing"), 200, 4);
    assert_within(cause_ms("true_sharing"), 200, 4);
}

static void watch_a_writer(uint64_t interval_ns, int quiet_count)
{
    uint32_t first = begin_pool(2, 2, 100);
    uses(first, 100, LINE + 8, READS);
    runs(first + 1, 100, "work");
    is_watched(first + 1, 10, LINE, interval_ns);
    for (int i = 0; i < quiet_count; i++)
        is_watched(first + 1, 20 + i, LINE, 0);
}

static void test_a_watched_writer_counts_as_often_as_it_is_busy(void **state G_GNUC_UNUSED)
{
    watch_a_writer(200, 1);
    schedule_end();
    assert_near(cause_ms("false_sharing"), 50);
    ASK(.view = "findings");
    assert_int_equal(table_cell(sketch.table, 0, COLUMN_EVIDENCE)->table->rows->len, 2);
    watch_a_writer(50 * NS_PER_US, 0);
    assert_no_sharing();
    watch_a_writer(200, 9);
    assert_no_sharing();
}

static void test_a_contended_locks_line_is_the_locks(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 200);
    for (int end_ms = 10; end_ms <= 200; end_ms += 10) {
        uses(first, end_ms - 1, LINE + 40, WRITES);
        waits(first, end_ms, MUTEX_AT(LINE), first + 1);
        uses(first + 1, end_ms, LINE + 48, WRITES);
    }
    assert_no_sharing();
    assert_within(cause_ms("lock"), 380, 4);
}

static void write_two_processes(uint64_t second_file)
{
    schedule_begin(2);
    for (uint32_t i = 0; i < 2; i++) {
        uint64_t start = HEAP << i;
        uses(new_process("demo", 0, 0), 100, start + LINE + UINT64_C(8) * i - i * 0x1000, WRITES);
        ADD(TABLE_REGIONS, region_record, 0, i + 1, REGION_SHARED, start, 2 * LINE,
            .file_name = "/dev/shm/ring", .file_number = i ? second_file : 7,
            .file_offset = (uint64_t)i * 0x1000);
    }
}

static void test_processes_share_a_line_only_through_one_file(void **state G_GNUC_UNUSED)
{
    write_two_processes(7);
    schedule_end();
    ASK(.view = "sharing");
    assert_int_equal(row_count(), 1);
    assert_string_equal(text_of(0, COLUMN_MAPPED_FILE), "/dev/shm/ring");
    write_two_processes(8);
    assert_no_sharing();
}

/* It goes through places that are `gap` bytes apart: in order without a `place_count`, or else at
 * random. */
static double stall_ms_of(uint64_t gap, int32_t place_count, uint32_t flags)
{
    schedule_begin(1);
    uint32_t thread = new_process("demo", 0, 0);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int i = 0; i < 200; i++)
        uses(thread, i + 1, HEAP + gap * (place_count ? g_rand_int_range(dice, 0, place_count) : i),
             ACCESS_STALLS | flags);
    schedule_end();
    return cause_ms("memory_stall");
}

static void test_only_leaps_through_much_memory_miss_the_caches(void **state G_GNUC_UNUSED)
{
    assert_near(stall_ms_of(2, 1 << 20, 0), 0);
    assert_near(stall_ms_of(1 << 20, 500, 0), 0);
    assert_near(stall_ms_of(5 << 20, 0, 0), 0);
    assert_near(stall_ms_of(64, 1 << 20, ACCESS_SEQUENTIAL), 0);
    assert_near(stall_ms_of(64, 1 << 20, 0), 200);
    ASK(.view = "findings");
    assert_string_equal(text_of(0, COLUMN_KIND), "memory_stall");
    assert_number(0, COLUMN_LINE, 12);
}

static void test_a_recording_without_accesses_says_so(void **state G_GNUC_UNUSED)
{
    sketch_begin_at(0, MEASURE_SAMPLES);
    sketch_end(1);
    ASK(.view = "memory");
    assert_true(has_note("were not measured"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(test_neighbours_that_write_share_falsely),
        SKETCH_TEST(test_the_same_bytes_are_shared_truly),
        SKETCH_TEST(test_a_slot_that_passes_to_a_new_thread_is_still_its_own),
        SKETCH_TEST(test_lines_that_are_apart_or_only_read_are_hot_but_not_shared),
        SKETCH_TEST(test_threads_that_take_turns_do_not_share),
        SKETCH_TEST(test_turns_between_barriers_are_no_sharing),
        SKETCH_TEST(test_a_line_that_passes_to_another_object_is_judged_anew),
        SKETCH_TEST(test_a_watched_writer_counts_as_often_as_it_is_busy),
        SKETCH_TEST(test_a_contended_locks_line_is_the_locks),
        SKETCH_TEST(test_processes_share_a_line_only_through_one_file),
        SKETCH_TEST(test_only_leaps_through_much_memory_miss_the_caches),
        SKETCH_TEST(test_a_recording_without_accesses_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
