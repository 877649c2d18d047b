/* Views, grouping, filters and wrong requests. */
#include "base/error.h"
#include "sketch.h"

/* One thread that runs for 100 ms: 40, 30, 20 and 10 in these stacks. */
static void draw_stacks(const char *first, const char *second, const char *third,
                        const char *fourth)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    samples(0, thread, stack(first), 40);
    samples(0, thread, stack(second), 30);
    samples(0, thread, stack(third), 20);
    samples(0, thread, stack(fourth), 10);
    sketch_end(100);
}

static uint64_t filtered_ns(const char *const *filters)
{
    ASK("summary", .filters = filters);
    return table_number(sketch.table, 0, COLUMN_CPU_TIME);
}

static void recursion_counts_once(void **state G_GNUC_UNUSED)
{
    draw_stacks("main > walk#2 > walk#2 > walk#3", "main > walk#2 > walk#2 > walk#4 | leaf",
                "main > walk#3", "main");
    ASK("hotspots");
    assert_ms(row_with(COLUMN_FUNCTION, "walk"), COLUMN_TOTAL, 90);
    assert_ms(row_with(COLUMN_FUNCTION, "walk"), COLUMN_SELF, 60);
    assert_ms(row_with(COLUMN_FUNCTION, "leaf"), COLUMN_SELF, 30);
    ASK("hotspots", .by = "MODULE");
    assert_ms(row_with(COLUMN_MODULE, "demo"), COLUMN_TOTAL, 100);
    ASK("callers", .filters = LIST("function=walk"));
    assert_int_equal(row_count(), 4);
    assert_ms(row_with(COLUMN_FUNCTION, "main"), COLUMN_TOTAL, 90);
    assert_string_equal(text_of(1, COLUMN_FUNCTION), "walk");
    assert_ms(1, COLUMN_TOTAL, 70);
    assert_string_equal(text_of(row_with(COLUMN_FUNCTION, "leaf"), COLUMN_RELATION), "callee");
    ASK("source");
    assert_number(0, COLUMN_LINE, 2);
    assert_ms(0, COLUMN_TOTAL, 70);
    assert_true(has_note("hottest"));
}

static void a_name_is_exact_before_it_is_a_glob(void **state G_GNUC_UNUSED)
{
    draw_stacks("main > Box::operator*() const", "main > Box::operator[](int)",
                "main > read#5 > c memcpy", "main > io::File::read(char*)");
    assert_int_equal(filtered_ns(LIST("function=Box::operator*")), ms(40));
    assert_int_equal(filtered_ns(LIST("function=Box::operator[](int)")), ms(30));
    assert_int_equal(filtered_ns(LIST("function=Box::*")), ms(70));
    assert_int_equal(filtered_ns(LIST("function=read")), ms(20));
    assert_int_equal(filtered_ns(LIST("function=File::read")), ms(10));
    assert_int_equal(filtered_ns(LIST("function=read", "Function=*::read")), ms(30));
    assert_int_equal(filtered_ns(LIST("function=*read", "module=libc*")), ms(20));
    assert_int_equal(filtered_ns(LIST("line=demo.c:5", "thread=101", "cpu=0")), ms(20));
    assert_int_equal(filtered_ns(LIST("module=*opt*")), 0);
    assert_true(has_note("No module in this recording matches '*opt*'"));
    ASK("hotspots", .filters = LIST("function=Box::*", "module=libc.so.6"));
    assert_true(has_note("Nothing in this view matches"));
}

static void unnamed_code_keeps_its_range(void **state G_GNUC_UNUSED)
{
    draw_stacks("deflate > 0x100 > 0x400", "inflate > 0x400", "deflate", "?");
    ASK("hotspots");
    assert_ms(row_with(COLUMN_FUNCTION, "demo+0x400..0x500 (under deflate)"), COLUMN_SELF, 70);
    assert_ms(row_with(COLUMN_FUNCTION, "deflate"), COLUMN_SELF, 20);
    g_autofree char *address = g_strdup_printf("demo+0x%x", g_str_hash("?"));
    assert_ms(row_with(COLUMN_FUNCTION, address), COLUMN_SELF, 10);
    assert_int_equal(filtered_ns(LIST("function=demo+0x400")), ms(70));
    assert_int_equal(filtered_ns(LIST("function=demo+0x400..0x500 (under deflate)")), ms(70));
    assert_int_equal(filtered_ns(LIST("function=*deflate*")), ms(60));
}

static void cut_stacks_hang_under_their_cause(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    samples(0, thread, stack("main > spin"), 30);
    samples(0, thread, stack_under(STACK_NO_UNWIND_INFO, "spin"), 9);
    samples(0, thread, STACK_OVERLOAD, 1);
    EVENT(0, .kind = EVENT_SAMPLE, .thread = thread, .kernel_stack = stack("k do_exit"),
          .amount = ms(10), .flags = EVENT_IN_KERNEL);
    sketch_end(50);
    ASK("tree");
    assert_int_equal(row_count(), 6);
    assert_ms(row_with(COLUMN_FUNCTION, "[truncated: no unwind information]"), COLUMN_TOTAL, 9);
    assert_ms(row_with(COLUMN_FUNCTION, "[truncated: recorder overloaded]"), COLUMN_SELF, 1);
    ASK("summary");
    assert_float_equal(table_cell(sketch.table, 0, COLUMN_INCOMPLETE_SHARE)->share, 0.25, 1e-6);
    assert_string_equal(text_of(0, COLUMN_INCOMPLETE_CAUSE), "no unwind information");
    assert_ms(0, COLUMN_KERNEL, 10);
}

static void a_code_filter_keeps_the_threads_that_ran_it(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t busy = thread_in("busy", THREAD_RUNNING);
    samples(0, busy, stack("main"), 50);
    samples(0, busy, stack("main > c qsort"), 20);
    samples(0, busy, stack("main > c qsort > compare"), 30);
    samples(0, thread_in("other", THREAD_RUNNING), stack("main"), 100);
    EVENT(0, .kind = EVENT_BLOCK, .thread = thread_in("idle", THREAD_RUNNING),
          .stack = stack("c pause"));
    sketch_end(100);
    ASK("threads", .filters = LIST("module=libc.so.6"), .sort = "wait");
    assert_int_equal(row_count(), 2);
    assert_int_equal(table_row_at(sketch.table, 0), row_with(COLUMN_NAME, "idle"));
    assert_ms(row_with(COLUMN_NAME, "busy"), COLUMN_CPU_TIME, 100);
    assert_ms(row_with(COLUMN_NAME, "busy"), COLUMN_TOTAL, 50);
    assert_ms(row_with(COLUMN_NAME, "busy"), COLUMN_SELF, 20);
}

static void source_is_shown_only_as_it_was(void **state G_GNUC_UNUSED)
{
    const char *text = "\xef\xbb\xbfint work(void)\r\n{\r\n\tputs(\"}\"); /* } caf\xe9 "
                       "*/\r\n\treturn '}';\r}\r\nint next;";
    sketch_begin();
    sketch_source(text);
    samples(0, thread_in("main", THREAD_RUNNING), stack("work#3"), 20);
    sketch_end(20);
    ASK("source");
    assert_int_equal(row_count(), 5);
    assert_string_equal(text_of(0, COLUMN_TEXT), "int work(void)");
    assert_string_equal(text_of(2, COLUMN_TEXT), "\tputs(\"}\"); /* } café */");
    assert_ms(2, COLUMN_SELF, 20);

    g_autofree char *moved = g_strconcat(sketch.source_path, ".moved", NULL);
    g_autofree char *map = g_strconcat(sketch.source_path, "=", moved, NULL);
    assert_int_equal(g_rename(sketch.source_path, moved), 0);
    ASK("source");
    assert_true(has_note("missing") && row_count() == 1 && is_null(0, COLUMN_TEXT));
    ASK("source", .source_maps = LIST(map));
    assert_int_equal(g_remove(moved), 0);
    assert_int_equal(row_count(), 5);

    assert_true(g_file_set_contents(sketch.source_path, "a\nb\nc\n", -1, NULL));
    ASK("source");
    assert_true(has_note("has changed") && is_null(0, COLUMN_TEXT));
    assert_ms(0, COLUMN_SELF, 20);
}

static void a_recording_cannot_show_a_file_that_it_never_read(void **state G_GNUC_UNUSED)
{
    draw_stacks("work#1", "work#1", "work#1", "work#1");
    assert_true(g_file_set_contents(sketch.source_path, "private\n", -1, NULL));
    ASK("source");
    assert_true(has_note("not shown") && is_null(0, COLUMN_TEXT));
}

static void instructions_have_costs_lines_and_targets(void **state G_GNUC_UNUSED)
{
    const uint8_t code[] = {0x90, 0xe8, 0xfa, 0x0f, 0, 0, 0xc3}; /* nop; call 0x2000; ret */
    sketch_begin();
    ADD(TABLE_FUNCTIONS, function_record, 1, MODULE_PROGRAM, "outer", "a.c", 1, 0x1000,
        sizeof code);
    ADD(TABLE_FUNCTIONS, function_record, 2, MODULE_PROGRAM, "inner", "a.c", 9, 0x2000, 1);
    const uint64_t addresses[] = {0x1000, 0x1005, 0x2000};
    for (uint32_t id = 1; id <= 3; id++) {
        ADD(TABLE_LOCATIONS, location_record, id, MODULE_PROGRAM, FRAME_NATIVE, addresses[id - 1]);
        ADD(TABLE_SYMBOLS, symbol_record, id, id == 3 ? 2 : 1);
        ADD(TABLE_STACKS, stack_record, STACK_FIRST_ID + id - 1,
            id == 3 ? STACK_FIRST_ID + 1 : STACK_WHOLE, id);
    }
    ADD(TABLE_CODE, code_record, 1, 0x1000, {code, sizeof code});
    ADD(TABLE_LINES, line_record, 1, 0x1000, "a.c", 2);
    ADD(TABLE_LINES, line_record, 1, 0x1001, "a.c", 3);
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    samples(0, thread, STACK_FIRST_ID, 10);
    samples(0, thread, STACK_FIRST_ID + 2, 30);
    sketch_end(40);
    ASK("asm");
    assert_int_equal(row_count(), 3);
    assert_ms(0, COLUMN_SELF, 10);
    assert_true(g_str_has_suffix(text_of(1, COLUMN_INSTRUCTION), "<inner>"));
    assert_ms(1, COLUMN_SELF, 0);
    assert_ms(1, COLUMN_TOTAL, 30);
    assert_number(2, COLUMN_LINE, 3);
    ASK("asm", .filters = LIST("function=inner"));
    assert_true(row_count() == 0 && has_note("no machine code of inner"));
}

static void wrong_requests_list_the_choices(void **state G_GNUC_UNUSED)
{
    const struct {
        struct request_words words;
        const char *message;
    } cases[] = {
        {{"hotspot"}, "causes, hotspots, tree"},
        {{"counters"}, "does not have the view 'counters'"},
        {{"hotspots", .by = "fucntion"}, "function, line, file"},
        {{"hotspots", .by = ""}, "unknown key"},
        {{"hotspots", .by = "task"}, "does not have the key 'task'"},
        {{"threads", .by = "kind"}, "thread, pool, process, cpu"},
        {{"threads", .sort = "speed"}, "cpu_s, user_s"},
        {{"tree", .sort = "stack"}, "cannot be sorted"},
        {{"waits", .columns = "wait_s,"}, "unknown column"},
        {{"summary", .filters = LIST("spin")}, "KEY=GLOB"},
        {{"summary", .time = "2s..1s"}, "does not end after"},
        {{"summary", .limit = "-1"}, "number of rows"},
        {{"summary", .cpus = "0"}, "--cpus takes a number"},
        {{"threads", .cpus = "4"}, "summary view"},
        {{"findings", .filters = LIST("thread=a")}, "no --filter"},
        {{"source", .source_maps = LIST("here")}, "OLD=NEW"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        sketch_ask(&cases[i].words);
        assert_true(g_error_matches(sketch.error, WEFT_ERROR, ERROR_USAGE));
        if (!strstr(sketch.error->message, cases[i].message))
            fail_msg("'%s' lacks '%s'", sketch.error->message, cases[i].message);
    }
}

static void a_glob_accepts_escapes(void **state G_GNUC_UNUSED)
{
    draw_stacks("a\nb1", "a\nb2", "anb", "main");
    assert_int_equal(filtered_ns(LIST("function=a\\nb*")), ms(70));
}

static void a_shared_line_names_a_true_function(void **state G_GNUC_UNUSED)
{
    draw_stacks("outer#7 > sum<int>#5", "outer#7 > sum<long>#5", "outer#7 > lambda#7", "outer#7");
    ASK("hotspots", .by = "line");
    assert_int_equal(row_count(), 2);
    assert_ms(row_with(COLUMN_FUNCTION, "sum"), COLUMN_SELF, 70);
    assert_ms(row_with(COLUMN_FUNCTION, "lambda"), COLUMN_SELF, 30);
    ASK("hotspots", .by = "line,function");
    assert_ms(row_with(COLUMN_FUNCTION, "sum<long>"), COLUMN_SELF, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(recursion_counts_once),
        SKETCH_TEST(a_name_is_exact_before_it_is_a_glob),
        SKETCH_TEST(unnamed_code_keeps_its_range),
        SKETCH_TEST(cut_stacks_hang_under_their_cause),
        SKETCH_TEST(a_code_filter_keeps_the_threads_that_ran_it),
        SKETCH_TEST(source_is_shown_only_as_it_was),
        SKETCH_TEST(a_recording_cannot_show_a_file_that_it_never_read),
        SKETCH_TEST(instructions_have_costs_lines_and_targets),
        SKETCH_TEST(wrong_requests_list_the_choices),
        SKETCH_TEST(a_glob_accepts_escapes),
        SKETCH_TEST(a_shared_line_names_a_true_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
