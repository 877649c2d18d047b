/* The flame graph: its weights, and inverting, zooming and searching it. */
#include "query/explore/flame.h"
#include "schedule.h"

static struct flame *flame;
static struct flame_cut cut;

#define UPRIGHT false
#define INVERTED true
/* Takes further members of struct request_words. */
#define LIGHT(weight, is_inverted, ...)                                                            \
    light(weight, is_inverted, &(struct request_words){"tree", __VA_ARGS__})
#define FLAME_TEST(test) cmocka_unit_test_setup_teardown(test, sketch_set_up, tear_down)

static int tear_down(void **state)
{
    flame_cut_deinit(&cut);
    g_clear_pointer(&flame, flame_destroy);
    return sketch_tear_down(state);
}

/* 0 if there is no such label. */
static uint32_t id_of(const char *text)
{
    for (uint32_t i = 0; i < flame->labels->len; i++) {
        if (strcmp(flame_label(flame, i)->text, text) == 0)
            return flame_label(flame, i)->id;
    }
    return 0;
}

/* `zoom` is labels joined by " > ". */
static void look(const char *zoom, const char *search)
{
    g_auto(GStrv) texts = g_strsplit(zoom, " > ", -1);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    for (char **text = texts; *text; text++)
        g_array_append_vals(ids, &(uint32_t){id_of(*text)}, 1);
    flame_cut_deinit(&cut);
    flame_cut_init(&cut, flame, ids, search);
}

/* A failure leaves sketch.error and no flame. */
static void light(enum flame_weight weight, bool is_inverted, const struct request_words *words)
{
    g_clear_pointer(&flame, flame_destroy);
    sketch_request(words);
    sketch_study(sketch.request.keys);
    flame = flame_create(&sketch.study, &sketch.request, weight, is_inverted, &sketch.error);
    if (flame)
        look("", NULL);
}

/* The boxes of one level, each with its left and right edges in whole milliseconds. */
static void assert_level(uint32_t depth, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < cut.boxes->len; i++) {
        const struct flame_box *box = &g_array_index(cut.boxes, struct flame_box, i);
        if (box->depth == depth)
            g_string_append_printf(found, "%s%s %.0f-%.0f", found->len ? ", " : "",
                                   flame_label(flame, box->label)->text, in_ms(box->offset_ns),
                                   in_ms(box->offset_ns + box->total_ns));
    }
    assert_string_equal(found->str, expected);
}

/* NULL if none shows. */
static const struct flame_box *first_box(const char *text)
{
    for (uint32_t i = 0; i < cut.boxes->len; i++) {
        const struct flame_box *box = &g_array_index(cut.boxes, struct flame_box, i);
        if (strcmp(flame_label(flame, box->label)->text, text) == 0)
            return box;
    }
    return NULL;
}

static void write_calls(void)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    runs(main, 6, "tidy > scan");
    runs(main, 30, "render > c memcpy");
    runs(main, 50, "parse");
    runs(main, 100, "parse > scan > scan");
    waits(main, 130, DISK, 0);
    waits(main, 140, NAP, 0);
    schedule_end();
}

static void test_callees_stand_on_their_callers_widest_first(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, UPRIGHT);
    assert_int_equal(flame->whole_ns, ms(100));
    assert_level(0, "main 0-100");
    assert_level(1, "parse 0-70, render 70-94, tidy 94-100");
    assert_level(2, "scan 0-50, memcpy 70-94, scan 94-100");
    assert_level(3, "scan 0-50");
    assert_int_equal(first_box("parse")->self_ns, ms(20));
    assert_string_equal(flame_label(flame, first_box("parse")->label)->sort, "user");
    assert_string_equal(flame_label(flame, first_box("memcpy")->label)->sort, "system");
}

static void test_inverted_it_begins_with_self_time(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, INVERTED);
    assert_level(0, "scan 0-56, memcpy 56-80, parse 80-100");
    assert_level(1, "scan 0-50, tidy 50-56, render 56-80, main 80-100");
}

static void test_keys_filters_and_ranges_apply(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, UPRIGHT, .by = "thread,module");
    assert_level(0, "demo (101) 0-100");
    assert_level(1, "demo 0-100");
    assert_level(2, "libc.so.6 0-24");
    LIGHT(FLAME_CPU, UPRIGHT, .filters = LIST("function=scan"));
    assert_level(1, "parse 0-50, tidy 50-56");
    LIGHT(FLAME_CPU, UPRIGHT, .time = "10ms..60ms");
    assert_level(1, "parse 0-30, render 30-50");
}

static void test_a_wait_ends_in_its_object(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_WAIT, UPRIGHT);
    assert_level(1, "load 0-30, pause 30-40");
    assert_level(3, "/data/input 0-30, nanosleep in pause 30-40");
    LIGHT(FLAME_WAIT, INVERTED);
    assert_level(0, "/data/input 0-30, nanosleep in pause 30-40");
    assert_level(1, "read 0-30, nanosleep 30-40");
}

/* Of two workers on two CPUs, the second waits for a lock, spins and is preempted. */
static void write_losses(void)
{
    uint32_t first = begin_pool(2, 2, 200);
    all_run(first, 2, 100);
    runs(first, 150, "update#25");
    runs(first, 200, "work");
    waits(first + 1, 150, MUTEX, first);
    queues(first + 1, 160);
    runs(first + 1, 170, "work");
    polls(first + 1, 190);
    runs(first + 1, 200, "work");
    schedule_end();
}

static void test_lost_time_is_the_accounts_cause_by_cause(void **state G_GNUC_UNUSED)
{
    write_losses();
    for (int is_inverted = 0; is_inverted <= 1; is_inverted++) {
        LIGHT(FLAME_LOST, is_inverted);
        const struct account *account = &sketch.study.account;
        double lost_ns = 0;
        for (enum cause cause = CAUSE_EFFECTIVE + 1; cause < CAUSE_NO_WORK; cause++) {
            const struct flame_box *box = first_box(cause_infos[cause].name);
            assert_within(box ? (double)box->total_ns : 0, account->core_ns[cause], ms(0.001));
            lost_ns += account->core_ns[cause];
        }
        assert_within((double)flame->whole_ns, lost_ns, ms(0.001));
        assert_near(in_ms(flame->whole_ns), 80);
    }
}

static void test_lost_time_hangs_on_the_code_to_blame(void **state G_GNUC_UNUSED)
{
    write_losses();
    LIGHT(FLAME_LOST, UPRIGHT);
    assert_near(in_ms(first_box("pthread_mutex_lock")->total_ns), 50);
    assert_near(in_ms(first_box("preempted")->self_ns), 10);
    LIGHT(FLAME_LOST, UPRIGHT, .filters = LIST("function=update"));
    assert_level(0, "lock 0-50");
}

static void test_a_weight_that_was_not_measured_is_refused(void **state G_GNUC_UNUSED)
{
    sketch_begin_at(0, MEASURE_SAMPLES);
    samples(0, thread_in("main", THREAD_RUNNING), stack("main"), 10);
    sketch_end(10);
    for (enum flame_weight weight = FLAME_WAIT; weight <= FLAME_LOST; weight++) {
        LIGHT(weight, UPRIGHT);
        assert_null(flame);
        assert_non_null(strstr(sketch.error->message, "not measured"));
    }
    LIGHT(FLAME_CPU, UPRIGHT);
    assert_level(0, "main 0-10");
}

static void test_a_zoom_goes_as_far_as_its_path_leads(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, UPRIGHT);
    for (const char *const *zoom = LIST("main > render", "main > render > scan"); *zoom; zoom++) {
        look(*zoom, NULL);
        assert_int_equal(cut.root_depth, 2);
        assert_int_equal(cut.root_ns, ms(24));
        assert_level(1, "render 0-24");
        assert_level(2, "memcpy 0-24");
    }
    look("render", NULL);
    assert_int_equal(cut.root_depth, 0);
    assert_int_equal(cut.root_ns, ms(100));
}

static void test_a_box_has_one_id_in_every_graph(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, UPRIGHT);
    uint32_t id = id_of("parse");
    assert_int_not_equal(id, id_of("scan"));
    LIGHT(FLAME_CPU, INVERTED, .time = "40ms..");
    assert_int_equal(id_of("parse"), id);
}

static void test_a_search_counts_each_path_once(void **state G_GNUC_UNUSED)
{
    write_calls();
    LIGHT(FLAME_CPU, UPRIGHT);
    look("", "SCA");
    assert_int_equal(cut.matched_ns, ms(56));
    assert_true(cut.matches[first_box("scan")->label]);
    assert_false(cut.matches[first_box("parse")->label]);
    look("main > parse", "scan");
    assert_int_equal(cut.matched_ns, ms(50));
    look("main > parse", "main");
    assert_int_equal(cut.matched_ns, ms(70));
    look("main > parse", "memcpy");
    assert_int_equal(cut.matched_ns, 0);
}

static void test_a_box_too_narrow_to_see_is_found_and_zoomed_to(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    uint32_t main = new_process("demo", 0, 0);
    runs(main, 1, "rare > rarer");
    runs(main, 5000, "work");
    schedule_end();
    LIGHT(FLAME_CPU, UPRIGHT);
    look("", "rarer");
    assert_null(first_box("rare"));
    assert_int_equal(cut.matched_ns, ms(1));
    look("main > rare", NULL);
    assert_level(2, "rarer 0-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAME_TEST(test_callees_stand_on_their_callers_widest_first),
        FLAME_TEST(test_inverted_it_begins_with_self_time),
        FLAME_TEST(test_keys_filters_and_ranges_apply),
        FLAME_TEST(test_a_wait_ends_in_its_object),
        FLAME_TEST(test_lost_time_is_the_accounts_cause_by_cause),
        FLAME_TEST(test_lost_time_hangs_on_the_code_to_blame),
        FLAME_TEST(test_a_weight_that_was_not_measured_is_refused),
        FLAME_TEST(test_a_zoom_goes_as_far_as_its_path_leads),
        FLAME_TEST(test_a_box_has_one_id_in_every_graph),
        FLAME_TEST(test_a_search_counts_each_path_once),
        FLAME_TEST(test_a_box_too_narrow_to_see_is_found_and_zoomed_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
