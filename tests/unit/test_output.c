/* Text, CSV and JSON. With UPDATE_GOLDEN=1 the files in golden/ are written instead of checked. */
#include <jansson.h>

#include "output/output.h"
#include "sketch.h"

static const char *const odd_names[] = {
    "=1+1", "a \"b\", c;d", "two\nlines", "\x1b[2J\x07", "線程線程線程線程 \xe7\xb7", "it's $(x)",
};

static char *capture_text(uint32_t width, bool is_utf8, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    struct screen screen = {open_memstream(&text, &size), width, false, is_utf8};
    output_text(sketch.table, path, &screen);
    assert_int_equal(fclose(screen.stream), 0);
    return text;
}

static char *capture(void (*write)(const struct result_table *, FILE *))
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    write(sketch.table, stream);
    assert_int_equal(fclose(stream), 0);
    return text;
}

static void check_golden(const char *name, uint32_t width, bool is_utf8)
{
    g_autofree char *raw = capture_text(width, is_utf8, "demo.weft");
    g_autoptr(GString) text = g_string_new(raw);
    g_string_replace(text, sketch.folder, "FOLDER", 0);
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_strdup_printf("%s/golden/%s.txt", folder, name);
    if (g_getenv("UPDATE_GOLDEN"))
        assert_true(g_file_set_contents(path, text->str, -1, NULL));
    g_autofree char *expected = NULL;
    assert_true(g_file_get_contents(path, &expected, NULL, NULL));
    assert_string_equal(text->str, expected);
}

static void draw_server(void)
{
    sketch_begin();
    sketch_source("void parse(struct request *request)\n{\n\tlock(&cache);\n\tcopy(request);\n}\n");
    uint32_t parent = thread_in("demo", THREAD_RUNNING);
    uint32_t worker = thread_in("worker-1", THREAD_RUNNING);
    uint32_t serve = stack("c clone3 > c start_thread > serve#9");
    samples(0, parent, stack("main > walk > walk > walk > deflate > 0x4a30"), 100);
    samples(0, worker, stack_under(serve, "parse#4 > c memcpy"), 250);
    samples(0, worker, stack_under(serve, "parse#4"), 40);
    samples(0, worker,
            stack_under(serve, "store::Table<std::pair<int, long>, store::Hash<int> >::find(int "
                               "const&, store::Options const&) const"),
            500);
    samples(0, worker, stack_under(STACK_NO_UNWIND_INFO, "checksum"), 10);
    EVENT(0, .kind = EVENT_SAMPLE, .thread = worker, .stack = stack_under(serve, "c write"),
          .kernel_stack = stack("k vfs_write"), .amount = ms(100), .flags = EVENT_IN_KERNEL);
    EVENT(100, .kind = EVENT_BLOCK, .thread = parent, .stack = stack("main#20 > c pthread_join"),
          .call = call("futex", 0x7f10, 0));
    EVENT(400, .kind = EVENT_BLOCK, .thread = worker,
          .stack = stack_under(serve, "parse#3 > c lock"), .call = call("futex", 0x4040, 0));
    EVENT(480, .kind = EVENT_WAKE, .thread = worker, .other = parent, .stack = stack("evict#30"));
    EVENT(500, .kind = EVENT_RUN, .thread = worker);
    sketch_end(1000);
}

static void text_looks_as_it_did(void **state G_GNUC_UNUSED)
{
    draw_server();
    ASK("summary");
    check_golden("summary", 100, true);
    check_golden("summary_narrow_ascii", 60, false);
    ASK("hotspots", .limit = "4");
    check_golden("hotspots", 100, true);
    for (const char *const *view =
             LIST("tree", "threads", "waits", "wakes", "concurrency", "causes");
         *view; view++) {
        ASK(*view);
        check_golden(*view, 100, true);
    }
    for (const char *const *view = LIST("callers", "source"); *view; view++) {
        ASK(*view, .filters = LIST("function=parse"));
        check_golden(*view, 100, true);
    }
}

static void draw_odd_names(void)
{
    sketch_begin();
    for (size_t i = 0; i < G_N_ELEMENTS(odd_names); i++) {
        uint32_t odd_stack = stack_under(stack("main"), odd_names[i]);
        uint32_t thread = thread_in(odd_names[i], THREAD_RUNNING);
        samples(0, thread, odd_stack, 30);
        EVENT(0, .kind = EVENT_BLOCK, .thread = thread, .stack = odd_stack);
        EVENT(0, .kind = EVENT_WAKE, .thread = thread, .other = thread, .stack = odd_stack);
        EVENT(0, .kind = EVENT_RUN, .thread = thread);
    }
    ADD(TABLE_NOTES, note_record, odd_names[3]);
    sketch_end(30);
}

static void check_is_plain_and_fits(uint32_t width, bool is_utf8)
{
    g_autofree char *text =
        capture_text(width, is_utf8, "a long\x1b name/of a/線程/recording.weft");
    assert_true(is_utf8 ? g_utf8_validate(text, -1, NULL) : g_str_is_ascii(text));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    assert_true(g_strv_length(lines) > 2);
    for (char **line = lines; *line; line++) {
        assert_in_range(text_width(*line), 0, width);
        for (const char *next = *line; *next; next++)
            assert_false(g_ascii_iscntrl(*next));
    }
}

static void odd_names_stay_text_at_any_width(void **state G_GNUC_UNUSED)
{
    draw_odd_names();
    for (const char *const *view =
             LIST("summary", "hotspots", "tree", "callers", "threads", "waits", "wakes");
         *view; view++) {
        ASK(*view);
        for (uint32_t width = 20; width <= 120; width += 7) {
            check_is_plain_and_fits(width, true);
            check_is_plain_and_fits(width, false);
        }
    }
}

static void a_suggested_command_survives_the_shell(void **state G_GNUC_UNUSED)
{
    const char *path = "it's a $(recording) with a name that is longer than the screen.weft";
    draw_server();
    ASK("summary");
    g_autofree char *text = capture_text(40, true, path);
    g_auto(GStrv) words = NULL;
    assert_true(g_shell_parse_argv(strstr(text, "Next:"), NULL, &words, NULL));
    assert_string_equal(words[4], path);
    assert_true(g_strv_contains((const char *const *)words, "function=store::Table::find"));
}

static void json_keeps_names_and_nulls(void **state G_GNUC_UNUSED)
{
    draw_odd_names();
    ASK("threads", .sort = "tid");
    g_autofree char *text = capture(output_json);
    json_auto_t *root = json_loads(text, 0, NULL);
    json_t *rows = json_object_get(root, "rows");
    assert_int_equal(json_array_size(rows), G_N_ELEMENTS(odd_names));
    for (size_t i = 0; i < G_N_ELEMENTS(odd_names); i++) {
        json_t *row = json_array_get(rows, i);
        const char *name =
            g_utf8_validate(odd_names[i], -1, NULL) ? odd_names[i] : "線程線程線程線程 \\xe7\\xb7";
        assert_string_equal(json_string_value(json_object_get(row, "name")), name);
        assert_true(json_real_value(json_object_get(row, "cpu_s")) == 0.03);
        assert_true(json_is_null(json_object_get(row, "self_s")));
    }
}

static void csv_is_quoted_and_defused(void **state G_GNUC_UNUSED)
{
    draw_odd_names();
    ASK("tree", .columns = "function,total_s,stack", .limit = "5");
    g_autofree char *text = capture(output_csv);
    assert_string_equal(text, "function,total_s,stack\r\n"
                              "main,0.180000000,main\r\n"
                              "'=1+1,0.030000000,main;=1+1\r\n"
                              "\"a \"\"b\"\", c;d\",0.030000000,\"main;a \"\"b\"\", c\\x3bd\"\r\n"
                              "\"two\nlines\",0.030000000,\"main;two\nlines\"\r\n"
                              "\\x1b[2J\\x07,0.030000000,main;\\x1b[2J\\x07\r\n");
}

static void a_very_deep_tree_needs_no_deep_calls(void **state G_GNUC_UNUSED)
{
    const uint32_t depth = 100000;
    sketch_begin();
    uint32_t caller = stack("main");
    uint32_t location = sketch_location("descend");
    for (uint32_t level = 0; level < depth; level++) {
        uint32_t id = STACK_FIRST_ID + sketch.counts[TABLE_STACKS]++;
        ADD(TABLE_STACKS, stack_record, id, caller, location);
        caller = id;
    }
    samples(0, thread_in("main", THREAD_RUNNING), stack_under(caller, "spin"), 20);
    sketch_end(20);
    ASK("tree", .limit = "10");
    assert_int_equal(row_count(), depth + 2);
    g_autofree char *text = capture_text(100, false, "");
    assert_non_null(strstr(text, " descend x100000\n"));
    assert_non_null(strstr(text, " spin\n"));
}

static void a_stack_ends_at_the_users_frame(void **state G_GNUC_UNUSED)
{
    draw_server();
    ASK("waits", .by = "stack");
    g_autofree char *text = capture_text(100, true, "");
    assert_non_null(strstr(text, "  serve > parse  "));
    assert_null(strstr(text, "pthread_join"));
    for (uint32_t width = 40; width < 100; width++)
        check_is_plain_and_fits(width, false);
    g_autofree char *csv = capture(output_csv);
    assert_non_null(strstr(csv, "clone3;start_thread;serve;parse;lock"));
}

static void code_without_a_file_has_a_name(void **state G_GNUC_UNUSED)
{
    draw_server();
    ASK("hotspots", .by = "file");
    g_autofree char *text = capture_text(100, true, "");
    assert_non_null(strstr(text, "  [no source]\n"));
}

static void namesakes_are_told_apart(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_RUNNING);
    for (uint32_t id = 1; id <= 2; id++) {
        ADD(TABLE_FUNCTIONS, function_record, id, MODULE_PROGRAM, "over", "src/a.cpp", id * 10);
        ADD(TABLE_LOCATIONS, location_record, id, MODULE_PROGRAM, FRAME_NATIVE, id);
        ADD(TABLE_SYMBOLS, symbol_record, id, id);
        ADD(TABLE_STACKS, stack_record, STACK_FIRST_ID + id - 1, STACK_WHOLE, id);
        samples(0, thread, STACK_FIRST_ID + id - 1, id * 10);
    }
    sketch_end(30);
    for (const char *const *view = LIST("hotspots", "tree"); *view; view++) {
        ASK(*view);
        g_autofree char *text = capture_text(100, true, "");
        assert_non_null(strstr(text, "over (a.cpp:10)"));
        assert_non_null(strstr(text, "over (a.cpp:20)"));
    }
    ASK("hotspots", .filters = LIST("function=over (a.cpp:20)"));
    assert_ms(row_with(COLUMN_FUNCTION, "over"), COLUMN_SELF, 20);
    ASK("hotspots", .filters = LIST("function=over"));
    assert_int_equal(row_count(), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(text_looks_as_it_did),
        SKETCH_TEST(odd_names_stay_text_at_any_width),
        SKETCH_TEST(a_suggested_command_survives_the_shell),
        SKETCH_TEST(json_keeps_names_and_nulls),
        SKETCH_TEST(csv_is_quoted_and_defused),
        SKETCH_TEST(a_very_deep_tree_needs_no_deep_calls),
        SKETCH_TEST(a_stack_ends_at_the_users_frame),
        SKETCH_TEST(code_without_a_file_has_a_name),
        SKETCH_TEST(namesakes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
