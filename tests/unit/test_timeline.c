/* The timeline: its tracks, the pixels of its lanes, their order, and what is at one instant. */
#include "model/stacks.h"
#include "query/explore/captions.h"
#include "query/explore/episode.h"
#include "schedule.h"

enum {
    MAIN = 1,
    FIRST,
    SECOND,
};

static struct timeline *timeline;
static struct lanes *lanes;
static struct lane_list list;

/* Takes members of struct lane_layout. */
#define LAY_OUT(...) lay_out((struct lane_layout){__VA_ARGS__})
#define TIMELINE_TEST(test) cmocka_unit_test_setup_teardown(test, sketch_set_up, tear_down)

static void close_timeline(void)
{
    lane_list_deinit(&list);
    g_clear_pointer(&lanes, lanes_destroy);
    g_clear_pointer(&timeline, timeline_destroy);
}

static int tear_down(void **state)
{
    close_timeline();
    return sketch_tear_down(state);
}

/* `filter` may be NULL. */
static void open_timeline(const char *filter)
{
    close_timeline();
    sketch_request(&(struct request_words){"threads", .filters = LIST(filter)});
    sketch_study(sketch.request.keys);
    timeline = timeline_create(sketch.profile, NULL);
    assert_non_null(timeline);
    lanes = lanes_create(&sketch.study, timeline, &sketch.request, NULL);
    assert_non_null(lanes);
}

static void lay_out(struct lane_layout layout)
{
    static const char *const none[] = {NULL};
    layout.toggled = layout.toggled ?: none;
    lane_list_deinit(&list);
    lane_list_init(&list, lanes, &layout);
}

static bool is_one_stretch(const struct track *track, size_t index)
{
    const struct span *span = &track->spans[index];
    return index + 1 < track->count && span[0].kind == span[1].kind &&
           span[0].other == span[1].other && span->end_ns == track_span_begin(track, index + 1);
}

/* Neighbours that are alike count as one. A CPU's are named by their threads' ids. */
static void assert_track(const struct track *track, const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (size_t i = 0; i < track->count; i++) {
        uint64_t begin_ns = track_span_begin(track, i);
        while (is_one_stretch(track, i))
            i++;
        const struct span *span = &track->spans[i];
        g_string_append(found, found->len ? ", " : "");
        if (track->is_cpu)
            g_string_append_printf(found, "t%u ", (unsigned)span->other);
        g_string_append_printf(found, "%s %g-%g", span_kind_infos[span->kind].name, in_ms(begin_ns),
                               in_ms(span->end_ns));
    }
    assert_string_equal(found->str, expected);
}

static uint8_t *draw(struct lane *lane, double from_ms, double to_ms, uint32_t width)
{
    uint8_t *pixels = g_malloc_n(width, CHANNEL_LIMIT);
    lane_draw(lane, (struct lane_window){ms(from_ms), ms(to_ms), width}, pixels);
    return pixels;
}

/* The channels that are not empty in one pixel that covers that time. */
static void assert_pixel(const char *lane, double from_ms, double to_ms, const char *expected)
{
    g_autofree uint8_t *pixel = draw(lanes_find(lanes, lane), from_ms, to_ms, 1);
    g_autoptr(GString) found = g_string_new(NULL);
    for (unsigned channel = 0; channel < CHANNEL_LIMIT; channel++) {
        const char *name = channel < SPAN_KIND_LIMIT ? span_kind_infos[channel].name : "critical";
        if (pixel[channel])
            g_string_append_printf(found, "%s%s %u", found->len ? ", " : "", name, pixel[channel]);
    }
    assert_string_equal(found->str, expected);
}

/* A member has a dot before it. A group has a plus after it if it is shut. */
static void assert_lanes(const char *expected)
{
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < list.rows->len; i++) {
        const struct lane_row *row = &g_array_index(list.rows, struct lane_row, i);
        g_autofree char *name = lane_name(row->lane);
        assert_ptr_equal(lanes_find(lanes, name), row->lane);
        g_string_append_printf(found, "%s%s%s%s", i ? " " : "", row->is_member ? "." : "",
                               row->lane->sort == LANE_POOL ? "pool" : name,
                               row->is_group && !row->is_open ? "+" : "");
    }
    assert_string_equal(found->str, expected);
}

static struct episode episode_at(const char *lane, double time_ms)
{
    struct episode episode = {0};
    episode_find(lanes, lanes_find(lanes, lane), ms(time_ms), &episode);
    return episode;
}

/* FIRST, on CPU 0, holds a lock that SECOND, on CPU 1, waits for. MAIN waits for SECOND. */
static void write_handover(void)
{
    schedule_begin(2);
    new_process("demo", 0, 0);
    new_thread("worker", MAIN, 0);
    new_thread("worker", MAIN, 0);
    runs(FIRST, 50, "update#25");
    runs(SECOND, 10, "work");
    waits(SECOND, 40, MUTEX, FIRST);
    rouses_cpu(SECOND, 45);
    runs(SECOND, 90, "work");
    waits(MAIN, 90, JOIN, SECOND);
    runs(MAIN, 100, "report");
    schedule_end();
    open_timeline(NULL);
}

static void test_a_thread_has_a_span_for_each_state(void **state G_GNUC_UNUSED)
{
    uint32_t thread = begin_pool(2, 1, 100);
    runs(thread, 10, "work");
    queues(thread, 20);
    polls(thread, 30);
    waits(thread, 40, MUTEX, MAIN);
    waits(thread, 50, CONDVAR, MAIN);
    waits(thread, 60, DISK, 0);
    waits(thread, 70, PIPE, 0);
    waits(thread, 80, NAP, 0);
    waits(thread, 90, (struct reason){"control > c ioctl", "ioctl"}, 0);
    runs(thread, 100, "work");
    schedule_end();
    open_timeline(NULL);
    assert_track(&timeline->threads[thread],
                 "running 0-10, ready 10-20, spinning 20-30, lock 30-40, thread 40-50, I/O 50-70, "
                 "sleep 70-80, other 80-90, running 90-100");
}

static void test_a_track_covers_only_its_threads_life(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    runs(new_process("demo", 0, 0), 100, "work");
    runs(new_thread("late", MAIN, 30), 60, "work");
    schedule_end();
    open_timeline(NULL);
    assert_track(&timeline->threads[FIRST], "running 30-60");
    assert_pixel("t2", 0, 30, "");
    assert_null(episode_at("t2", 29).span);
    assert_non_null(episode_at("t2", 30).span);
    assert_null(episode_at("t2", 60).span);
}

static void test_a_cpu_has_the_threads_that_ran_on_it(void **state G_GNUC_UNUSED)
{
    write_handover();
    assert_track(&timeline->cpus[0], "t2 running 0-50");
    assert_track(&timeline->cpus[1], "t3 running 0-10, t3 running 45-90, t1 running 90-100");
    assert_int_equal(lanes_find(lanes, "c1")->cpu_ns, ms(65));
    assert_int_equal(episode_at("c1", 95).thread, MAIN);
    assert_null(episode_at("c1", 20).span);
}

static void test_a_run_may_be_longer_than_a_cpus_span(void **state G_GNUC_UNUSED)
{
    sketch_begin();
    uint32_t thread = thread_in("main", THREAD_READY);
    EVENT(0, .kind = EVENT_RUN, .thread = thread);
    sketch_end(10000);
    open_timeline(NULL);
    assert_track(&timeline->cpus[0], "t1 running 0-10000");
}

static void test_a_gap_is_unknown(void **state G_GNUC_UNUSED)
{
    schedule_begin(2);
    new_process("demo", 0, 0);
    runs(MAIN, 50, "work");
    queues(MAIN, 60);
    runs(MAIN, 100, "work");
    loses_events(40, 60);
    schedule_end();
    open_timeline(NULL);
    assert_pixel("all", 0, 40, "running 128");
    assert_pixel("all", 40, 60, "unknown 128");
    assert_pixel("c1", 40, 60, "");
    assert_int_equal(episode_at("t1", 50).span->kind, SPAN_UNKNOWN);
    assert_int_equal(episode_at("t1", 70).span->kind, SPAN_RUNNING);
}

static void test_a_gap_is_drawn_while_several_threads_live(void **state G_GNUC_UNUSED)
{
    all_run(begin_pool(2, 2, 100), 2, 100);
    loses_events(40, 60);
    schedule_end();
    open_timeline(NULL);
    assert_pixel("all", 40, 60, "unknown 255");
}

static void test_the_critical_path_goes_through_wakers(void **state G_GNUC_UNUSED)
{
    write_handover();
    for (int time_ms = 0; time_ms < 100; time_ms++) {
        uint32_t expected = time_ms < 40 ? FIRST : time_ms < 90 ? SECOND : MAIN;
        assert_int_equal(episode_at("critical", time_ms).thread, expected);
    }
    assert_pixel("critical", 0, 100, "running 242, ready 13");
    assert_pixel("t2", 0, 40, "running 255, critical 255");
    assert_pixel("t2", 40, 50, "running 255");
}

static void test_a_pixel_has_each_states_share(void **state G_GNUC_UNUSED)
{
    write_handover();
    assert_pixel("t3", 0, 40, "running 64, lock 191");
    assert_pixel("all", 0, 10, "running 255");
    assert_pixel("all", 10, 40, "running 128");
    assert_pixel("all", 40, 45, "running 128, ready 127");
    assert_pixel("cpus", 50, 100, "running 128");
    assert_pixel("all", 100, 200, "");
    /* However brief, a state shows. */
    assert_pixel("t3", 9.999, 40, "running 1, lock 254");
}

/* For 20 seconds, a thread runs for ever more of each millisecond. */
static void write_many_spans(void)
{
    const int rounds = 20000;
    schedule_begin(2);
    new_process("demo", 0, 0);
    for (int round = 0; round < rounds; round++) {
        runs(MAIN, round + 0.1 + 0.8 * round / rounds, "work");
        waits(MAIN, round + 1, round < rounds / 2 ? DISK : NAP, 0);
    }
    schedule_end();
    open_timeline(NULL);
}

static void assert_bins_agree_with_spans(double from_ms, double to_ms)
{
    const uint32_t width = 10;
    /* A pixel's edges move by up to half a bin, and here it has over a hundred. */
    const int tolerance = 3;
    struct lane *lane = lanes_find(lanes, "t1");
    struct lane unbinned = *lane;
    unbinned.span_count = 0;
    g_autofree uint8_t *exact = draw(&unbinned, from_ms, to_ms, width);
    g_autofree uint8_t *binned = draw(lane, from_ms, to_ms, width);
    assert_non_null(lane->bins);
    for (uint32_t i = 0; i < width * CHANNEL_LIMIT; i++) {
        if (abs(binned[i] - exact[i]) > tolerance)
            fail_msg("pixel %u has %u, not %u", i / CHANNEL_LIMIT, binned[i], exact[i]);
    }
}

static void test_pixels_from_bins_agree_with_those_from_spans(void **state G_GNUC_UNUSED)
{
    write_many_spans();
    assert_bins_agree_with_spans(0, 20000);
    assert_bins_agree_with_spans(777, 18888);
    /* This is much less than a bin. */
    assert_pixel("t1", 0.5, 0.6, "I/O 255, critical 255");
}

static void test_bins_agree_in_the_pixel_where_the_recording_ends(void **state G_GNUC_UNUSED)
{
    write_many_spans();
    assert_bins_agree_with_spans(0, 24000);
}

/* Each worker runs 10 ms longer than the one before. */
static void write_pool(uint32_t count)
{
    close_timeline();
    uint32_t first = begin_pool(32, count, 10);
    for (uint32_t i = 0; i < count; i++)
        runs(first + i, 10 * (i + 1), "work");
    schedule_end();
    open_timeline(NULL);
}

static void test_a_large_pool_folds_into_one_lane(void **state G_GNUC_UNUSED)
{
    write_pool(3);
    LAY_OUT(.toggled = LIST("cpus"));
    assert_lanes("cpus+ pool .t4 .t3 .t2 t1");
    write_pool(25);
    LAY_OUT();
    assert_lanes("cpus+ pool+ t1");
    assert_int_equal(list.thread_rows[FIRST], 1);
    const struct lane *pool = g_array_index(list.rows, struct lane_row, 1).lane;
    assert_int_equal(pool->cpu_ns, ms(3250));
    g_autofree char *name = lane_name(pool);
    assert_pixel(name, 200, 210, "running 51, critical 255");
    LAY_OUT(.toggled = LIST(name));
    assert_int_equal(list.rows->len, 3 + 25);
    LAY_OUT(.revealed_thread = SECOND);
    assert_lanes("cpus+ pool+ .t3 t1");
}

static void test_lanes_sort_by_cpu_time_start_or_name(void **state G_GNUC_UNUSED)
{
    schedule_begin(4);
    runs(new_process("demo", 0, 0), 30, "work");
    runs(new_thread("zip", MAIN, 1), 50, "work");
    runs(new_thread("add", MAIN, 2), 40, "work");
    schedule_end();
    open_timeline(NULL);
    LAY_OUT(LANES_BY_CPU_TIME);
    assert_lanes("cpus .c1 .c2 .c3 t2 t3 t1");
    LAY_OUT(LANES_BY_START);
    assert_lanes("cpus .c1 .c2 .c3 t1 t2 t3");
    LAY_OUT(LANES_BY_NAME);
    assert_lanes("cpus .c1 .c2 .c3 t3 t1 t2");
}

static void test_idle_threads_can_be_hidden(void **state G_GNUC_UNUSED)
{
    all_run(begin_pool(2, 2, 100), 2, 100);
    schedule_end();
    open_timeline(NULL);
    assert_int_equal(lanes->idle_count, 1);
    LAY_OUT(.is_flat = true);
    assert_lanes("cpus .c0 .c1 t2 t3 t1");
    LAY_OUT(.is_flat = true, .hides_idle = true);
    assert_lanes("cpus .c0 .c1 t2 t3");
    LAY_OUT(.is_flat = true, .hides_idle = true, .revealed_thread = MAIN);
    assert_lanes("cpus .c0 .c1 t2 t3 t1");
}

static void test_a_filter_takes_threads_out_of_every_lane(void **state G_GNUC_UNUSED)
{
    write_handover();
    open_timeline("thread=103");
    LAY_OUT();
    assert_lanes("cpus .c0 .c1 t3");
    assert_pixel("all", 0, 10, "running 128");
    assert_pixel("c1", 90, 100, "");
    assert_null(episode_at("c1", 95).span);
    assert_int_equal(lanes_find(lanes, "c1")->cpu_ns, UNKNOWN_NS);
}

static const char *innermost_function(uint32_t id)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_expand(&sketch.profile->code, id, STACK_NONE, frames);
    return ((const struct frame *)frames->pdata[0])->function->label;
}

static void test_a_wait_has_its_object_its_stack_and_the_wakers(void **state G_GNUC_UNUSED)
{
    write_handover();
    struct episode episode = episode_at("t3", 20);
    assert_int_equal(episode.begin_ns, ms(10));
    assert_int_equal(episode.end_ns, ms(40));
    assert_int_equal(episode.span->other, FIRST);
    assert_true(episode.wait->object->is_lock);
    assert_string_equal(innermost_function(episode.wait->stack), "pthread_mutex_lock");
    assert_string_equal(innermost_function(episode.wait->waker_stack), "pthread_mutex_unlock");
}

static void test_a_run_is_whole_across_its_samples(void **state G_GNUC_UNUSED)
{
    write_handover();
    struct episode episode = episode_at("all", 20);
    assert_int_equal(episode.thread, FIRST);
    assert_int_equal(episode.begin_ns, 0);
    assert_int_equal(episode.end_ns, ms(50));
    assert_null(episode.wait);
    assert_string_equal(innermost_function(episode.sample->stack), "update");
}

static char *name_of_row(uint32_t row)
{
    return lane_name(g_array_index(list.rows, struct lane_row, row).lane);
}

static void assert_arrows(double from_ms, double to_ms, const char *expected)
{
    struct lane_window window = {ms(from_ms), ms(to_ms), 100};
    g_autoptr(GArray) arrows = episode_find_wakes(lanes, &list, 0, list.rows->len, window);
    g_autoptr(GString) found = g_string_new(arrows ? "" : "too many");
    for (uint32_t i = 0; arrows && i < arrows->len; i++) {
        const struct wake_arrow *arrow = &g_array_index(arrows, struct wake_arrow, i);
        g_autofree char *waker = name_of_row(arrow->from_row);
        g_autofree char *woken = name_of_row(arrow->to_row);
        g_string_append_printf(found, "%s%s %g > %s", i ? ", " : "", waker, in_ms(arrow->wake_ns),
                               woken);
    }
    assert_string_equal(found->str, expected);
}

static void assert_captions(const char *name, uint32_t width, const char *expected)
{
    struct lane_window window = {0, ms(100), width};
    g_autoptr(GArray) captions = captions_find(lanes, lanes_find(lanes, name), window);
    g_autoptr(GString) found = g_string_new(NULL);
    for (uint32_t i = 0; i < captions->len; i++) {
        const struct caption *caption = &g_array_index(captions, struct caption, i);
        g_string_append_printf(found, "%s%g-%g %s", i ? ", " : "", in_ms(caption->begin_ns),
                               in_ms(caption->end_ns), caption->text);
    }
    assert_string_equal(found->str, expected);
}

static void test_what_is_wide_enough_has_a_caption(void **state G_GNUC_UNUSED)
{
    write_handover();
    assert_captions("t3", 1000, "0-10 work, 10-40 mutex in update, 45-90 work");
    assert_captions("t3", 100, "45-90 work");
    assert_captions("c1", 100, "45-90 worker (103)");
    assert_captions("cpus", 1000, "");
}

static void test_an_arrow_leads_from_the_waker_to_the_woken(void **state G_GNUC_UNUSED)
{
    write_handover();
    LAY_OUT();
    assert_arrows(0, 100, "t3 90 > t1, t2 40 > t3");
    assert_arrows(0, 50, "t2 40 > t3");
    assert_arrows(50, 80, "");

    g_autofree char *pool = name_of_row(list.thread_rows[SECOND] - 1);
    g_autofree char *from_pool = g_strdup_printf("%s 90 > t1", pool);
    LAY_OUT(.toggled = LIST(pool));
    assert_arrows(0, 100, from_pool);

    open_timeline("thread=103");
    LAY_OUT();
    assert_arrows(0, 100, "");
}

static void test_arrows_show_only_where_they_can_be_told_apart(void **state G_GNUC_UNUSED)
{
    uint32_t first = begin_pool(2, 2, 1000);
    runs(first, 1000, "work");
    for (int round = 0; round < 1000; round++) {
        waits(first + 1, round + 0.5, CONDVAR, first);
        runs(first + 1, round + 1, "work");
    }
    schedule_end();
    open_timeline(NULL);
    LAY_OUT();
    assert_arrows(0, 1000, "too many");
    assert_arrows(7, 8, "t2 7.5 > t3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TIMELINE_TEST(test_a_thread_has_a_span_for_each_state),
        TIMELINE_TEST(test_a_track_covers_only_its_threads_life),
        TIMELINE_TEST(test_a_cpu_has_the_threads_that_ran_on_it),
        TIMELINE_TEST(test_a_run_may_be_longer_than_a_cpus_span),
        TIMELINE_TEST(test_a_gap_is_unknown),
        TIMELINE_TEST(test_a_gap_is_drawn_while_several_threads_live),
        TIMELINE_TEST(test_the_critical_path_goes_through_wakers),
        TIMELINE_TEST(test_a_pixel_has_each_states_share),
        TIMELINE_TEST(test_pixels_from_bins_agree_with_those_from_spans),
        TIMELINE_TEST(test_bins_agree_in_the_pixel_where_the_recording_ends),
        TIMELINE_TEST(test_a_large_pool_folds_into_one_lane),
        TIMELINE_TEST(test_lanes_sort_by_cpu_time_start_or_name),
        TIMELINE_TEST(test_idle_threads_can_be_hidden),
        TIMELINE_TEST(test_a_filter_takes_threads_out_of_every_lane),
        TIMELINE_TEST(test_a_wait_has_its_object_its_stack_and_the_wakers),
        TIMELINE_TEST(test_a_run_is_whole_across_its_samples),
        TIMELINE_TEST(test_what_is_wide_enough_has_a_caption),
        TIMELINE_TEST(test_an_arrow_leads_from_the_waker_to_the_woken),
        TIMELINE_TEST(test_arrows_show_only_where_they_can_be_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
