/* The viewer's grid: its order, search, trees, unfolded columns, and the stacks behind a row. */
#include "base/error.h"
#include "model/stacks.h"
#include "query/explore/row_stacks.h"
#include "query/explore/sheet.h"
#include "schedule.h"

static struct sheet *sheet;

/* `unfold` decides how the recording is read. The rest are members of struct request_words. */
#define OPEN(unfold, ...) open_sheet(unfold, &(struct request_words){__VA_ARGS__})
#define ARRANGE(...) sheet_arrange(sheet, &(struct arrangement_words){__VA_ARGS__}, &sketch.error)
#define SHEET_TEST(test) cmocka_unit_test_setup_teardown(test, sketch_set_up, tear_down)

static int tear_down(void **state)
{
    g_clear_pointer(&sheet, sheet_destroy);
    return sketch_tear_down(state);
}

static void open_sheet(const char *unfold, const struct request_words *words)
{
    g_clear_pointer(&sheet, sheet_destroy);
    sketch_request(words);
    struct key_set keys = sketch.request.keys;
    assert_true(sheet_list_unfolding_keys(&sketch.request, unfold, &keys, NULL));
    sketch_study(keys);
    sheet = sheet_create(&sketch.study, &sketch.request, NULL);
    assert_non_null(sheet);
    assert_true(ARRANGE(.unfold = unfold));
}

static const char *name_at(uint32_t position)
{
    return cell_text(
        sheet_cell(sheet, sheet_row_at(sheet, position).row, sheet_column_at(sheet, 0)));
}

/* The first row that shows under that name. */
static uint32_t row_named(const char *name)
{
    for (uint32_t position = 0; position < sheet->rows->len; position++) {
        if (g_strcmp0(name_at(position), name) == 0)
            return sheet_row_at(sheet, position).row;
    }
    fail_msg("no row is named %s", name);
    return 0;
}

/* In a tree, a name has a dot before it for each level, and a plus after it if it is shut. */
static void assert_rows(const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t position = 0; position < sheet->rows->len; position++) {
        struct sheet_row row = sheet_row_at(sheet, position);
        g_string_append_printf(found, "%s%.*s%s%s", position ? " " : "", (int)row.depth, "........",
                               name_at(position), row.branch == BRANCH_SHUT ? "+" : "");
    }
    assert_string_equal(found->str, expected);
}

/* Each part of the unfolded columns, with the row's milliseconds in it or a dash. */
static void assert_parts(const char *name, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t position = 0; position < sheet->columns->len; position++) {
        struct sheet_column column = sheet_column_at(sheet, position);
        if (!column.part)
            continue;
        g_autofree char *label = unfolding_label(column.group->unfolding, column.part - 1);
        const struct cell *cell = sheet_cell(sheet, row_named(name), column);
        g_string_append_printf(found, "%s%s: ", found->len ? ", " : "", label);
        if (cell)
            g_string_append_printf(found, "%g", in_ms(cell->number));
        else
            g_string_append(found, "-");
    }
    assert_string_equal(found->str, expected);
}

static void write_calls(void)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    runs(main, 50, "parse#3 > scan#11");
    runs(main, 70, "parse#4");
    runs(main, 94, "render#7 > c memcpy");
    runs(main, 98, "tidy#5 > scan#11");
    runs(main, 100, "tidy#5 > scan#12");
    waits(main, 130, DISK, 0);
    schedule_end();
}

/* Each thread has a CPU of its own: demo 1, ant 2, bee 3 and cat 0. */
static void write_four_threads(bool has_topology)
{
    schedule_begin(4);
    if (has_topology) {
        ADD(TABLE_CPUS, cpu_record, .cpu = 0, .core = 0, .socket = 0);
        ADD(TABLE_CPUS, cpu_record, .cpu = 1, .core = 1, .socket = 0);
        ADD(TABLE_CPUS, cpu_record, .cpu = 2, .core = 0, .socket = 0);
        ADD(TABLE_CPUS, cpu_record, .cpu = 3, .core = 2, .socket = 1);
    }
    uint32_t main = new_process("demo", 0, 0);
    uint32_t ant = new_thread("ant", main, 0);
    uint32_t bee = new_thread("bee", main, 0);
    uint32_t cat = new_thread("cat", main, 0);
    runs(main, 10, "pack");
    runs(ant, 20, "pack");
    runs(ant, 50, "sift");
    runs(bee, 40, "sift");
    runs(cat, 80, "pack");
    waits(main, 80, JOIN, cat);
    schedule_end();
}

static void test_figures_sort_downwards_and_names_upwards(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "hotspots");
    assert_rows("scan memcpy parse main render tidy");
    ARRANGE(.sort = "total_s");
    assert_rows("main parse scan memcpy render tidy");
    ARRANGE(.sort = "function");
    assert_rows("main memcpy parse render scan tidy");
    ARRANGE(.sort = "function", .is_reversed = true);
    assert_rows("tidy scan render parse memcpy main");
    ARRANGE(.is_reversed = true);
    assert_rows("main render tidy parse memcpy scan");
}

static void test_nulls_come_last_either_way(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "hotspots");
    for (int is_reversed = 0; is_reversed <= 1; is_reversed++) {
        ARRANGE(.sort = "user_function", .is_reversed = is_reversed);
        assert_rows("memcpy scan parse main render tidy");
    }
}

static void test_a_search_looks_at_every_text_in_any_case(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "hotspots");
    ARRANGE(.search = "ARS");
    assert_rows("parse");
    ARRANGE(.search = "libc.so");
    assert_rows("memcpy");
    ARRANGE(.search = "no such text");
    assert_rows("");
    ARRANGE(.search = "");
    assert_rows("scan memcpy parse main render tidy");
}

static void test_a_tree_opens_along_its_heavy_paths(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "tree");
    assert_rows("main .parse ..scan .render ..memcpy .tidy+ .load+");
    g_autofree char *toggled =
        g_strdup_printf("%u,%u,999,junk", row_named("parse"), row_named("tidy"));
    ARRANGE(.toggled = toggled);
    assert_rows("main .parse+ .render ..memcpy .tidy ..scan .load+");
    ARRANGE(.toggled = toggled, .opens_all = true);
    assert_rows("main .parse ..scan .render ..memcpy .tidy ..scan .load ..read");
}

static void test_a_tree_keeps_its_shape_when_sorted_or_searched(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "tree");
    ARRANGE(.is_reversed = true);
    assert_rows("main .load+ .tidy+ .render ..memcpy .parse ..scan");
    ARRANGE(.sort = "stack");
    assert_rows("main .load+ .parse ..scan .render ..memcpy .tidy+");
    ARRANGE(.search = "scan");
    assert_rows("main .parse ..scan .tidy ..scan");
}

static void test_a_column_unfolds_by_place(void **state G_GNUC_UNUSED)
{
    write_four_threads(true);
    OPEN("self_s:cpu", "hotspots");
    assert_parts("pack", "cpu 0: 80, cpu 1: 10, cpu 2: 20, cpu 3: -");
    OPEN("self_s:core", "hotspots");
    assert_parts("pack", "core 0: 100, core 1: 10, core 2: -");
    assert_parts("sift", "core 0: 30, core 1: -, core 2: 40");
    OPEN("self_s:socket", "hotspots");
    assert_parts("pack", "socket 0: 110, socket 1: -");
    assert_parts("sift", "socket 0: 30, socket 1: 40");
}

static void test_without_a_topology_cores_and_sockets_are_not_measured(void **state G_GNUC_UNUSED)
{
    write_four_threads(false);
    OPEN("self_s:core,total_s:socket", "hotspots");
    assert_parts("pack", "unknown core: 110, unknown socket: 110");
    g_clear_pointer(&sheet, sheet_destroy);
    ASK("threads", .by = "core,socket");
    assert_int_equal(row_count(), 1);
    assert_true(is_null(0, COLUMN_CORE) && is_null(0, COLUMN_SOCKET));
}

static void test_threads_unfold_busiest_first_and_within_the_filter(void **state G_GNUC_UNUSED)
{
    write_four_threads(true);
    OPEN("self_s:thread", "hotspots");
    assert_parts("pack", "cat (104): 80, ant (102): 20, bee (103): -, demo (101): 10");
    OPEN("self_s:thread", "hotspots", .filters = LIST("core=0"));
    assert_parts("sift", "cat (104): -, ant (102): 30");
    OPEN("total_s:socket", "tree");
    assert_parts("start_thread", "socket 0: 130, socket 1: 40");
}

static void test_rows_sort_by_a_part(void **state G_GNUC_UNUSED)
{
    write_four_threads(true);
    OPEN("total_s:cpu", "hotspots");
    ARRANGE("total_s:cpu", "total_s@2");
    assert_rows("pack main sift start_thread cat ant bee");
    ARRANGE("total_s:socket", "total_s@2");
    assert_rows("sift start_thread bee pack cat ant main");
    ARRANGE("total_s:socket", "total_s@1", .is_reversed = true);
    assert_rows("main sift ant cat pack start_thread bee");
    ARRANGE("total_s:socket", "total_s@3");
    assert_rows("start_thread pack cat sift ant bee main");
}

static void test_a_wrong_arrangement_is_a_usage_error(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "hotspots");
    const struct arrangement_words wrong[] = {
        {"self_s"},        {"self_s:function"},   {"function:cpu"},
        {"no_column:cpu"}, {.sort = "no_column"}, {.sort = "self_s@first"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(sheet_arrange(sheet, &wrong[i], &error));
        assert_true(g_error_matches(error, WEFT_ERROR, ERROR_USAGE));
    }
}

/* Takes over the array. Frames are innermost first. */
static void assert_stack_list(struct row_stacks stacks, const char *expected)
{
    g_autoptr(GArray) all = stacks.stacks;
    g_autoptr(GString) found = g_string_new(NULL);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    uint64_t whole_ns = 0;
    for (uint32_t i = 0; i < all->len; i++) {
        const struct row_stack *one = &g_array_index(all, struct row_stack, i);
        g_string_append_printf(found, "%s%g", i ? ", " : "", in_ms(one->time_ns));
        stack_expand(&sketch.profile->code, one->stack, one->kernel_stack, frames);
        for (uint32_t depth = one->skipped_frames; depth < frames->len; depth++) {
            const struct frame *frame = frames->pdata[depth];
            g_string_append_printf(found, " %s", frame->function->label);
        }
        whole_ns += one->time_ns;
    }
    assert_string_equal(found->str, expected);
    assert_int_equal(stacks.whole_ns, whole_ns);
}

static void assert_stacks(const char *name, const char *of_samples, const char *of_waits)
{
    struct row_stacks sampled;
    struct row_stacks waited;
    row_stacks_find(sheet->study, &sheet->request, sheet->table, row_named(name), &sampled,
                    &waited);
    assert_stack_list(sampled, of_samples);
    assert_stack_list(waited, of_waits);
}

static void test_a_row_has_the_stacks_that_lead_to_it(void **state G_GNUC_UNUSED)
{
    write_calls();
    OPEN(NULL, "hotspots");
    assert_stacks("scan", "50 scan parse main, 6 scan tidy main", "");
    assert_stacks("parse", "70 parse main", "");
    assert_stacks("main", "100 main", "30 main");
    OPEN(NULL, "hotspots", .filters = LIST("function=tidy"));
    assert_stacks("scan", "6 scan tidy main", "");
    OPEN(NULL, "tree");
    assert_stacks("scan", "50 scan parse main", "");
    OPEN(NULL, "waits");
    assert_stacks("/data/input", "", "30 read load main");
}

static void test_a_threads_row_has_only_its_own_stacks(void **state G_GNUC_UNUSED)
{
    write_four_threads(true);
    OPEN(NULL, "threads");
    assert_stacks("ant (102)", "30 sift ant start_thread, 20 pack ant start_thread", "");
    assert_stacks("demo (101)", "10 pack main", "70 pthread_join finish main");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SHEET_TEST(test_figures_sort_downwards_and_names_upwards),
        SHEET_TEST(test_nulls_come_last_either_way),
        SHEET_TEST(test_a_search_looks_at_every_text_in_any_case),
        SHEET_TEST(test_a_tree_opens_along_its_heavy_paths),
        SHEET_TEST(test_a_tree_keeps_its_shape_when_sorted_or_searched),
        SHEET_TEST(test_a_column_unfolds_by_place),
        SHEET_TEST(test_without_a_topology_cores_and_sockets_are_not_measured),
        SHEET_TEST(test_threads_unfold_busiest_first_and_within_the_filter),
        SHEET_TEST(test_rows_sort_by_a_part),
        SHEET_TEST(test_a_wrong_arrangement_is_a_usage_error),
        SHEET_TEST(test_a_row_has_the_stacks_that_lead_to_it),
        SHEET_TEST(test_a_threads_row_has_only_its_own_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
