/* The states that polling makes up, against threads whose true times are known. */
#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/units.h"
#include "collect/user/ledger.h"

#define TICK_NS (4 * NS_PER_MS)
#define WINDOW_NS (10 * NS_PER_MS)

struct layout {
    size_t count;
    struct phase phases[PHASE_LIMIT];
};

static const struct ledger runnable = {.last.is_runnable = true, .state = THREAD_RUNNING};

static struct window window_at(uint64_t index)
{
    return (struct window){index * WINDOW_NS, (index + 1) * WINDOW_NS, TICK_NS, TICK_NS};
}

/* Adds the phases' lengths to `state_ns`. */
static struct layout lay_out(struct ledger *ledger, struct reading reading, struct window *window,
                             uint64_t *state_ns)
{
    struct layout layout;
    layout.count = ledger_lay_out(ledger, &reading, false, window, layout.phases);
    assert_in_range(layout.count, 1, PHASE_LIMIT);
    assert_int_equal(layout.phases[0].begin_ns, window->begin_ns);
    for (size_t i = 0; i < layout.count; i++) {
        uint64_t end_ns = i + 1 < layout.count ? layout.phases[i + 1].begin_ns : window->end_ns;
        assert_true(end_ns >= layout.phases[i].begin_ns);
        state_ns[layout.phases[i].state] += end_ns - layout.phases[i].begin_ns;
    }
    return layout;
}

static enum thread_state state_at(const struct layout *layout, uint64_t time_ns)
{
    size_t index = layout->count - 1;
    while (layout->phases[index].begin_ns > time_ns)
        index--;
    return layout->phases[index].state;
}

static void a_clock_that_lags_makes_no_ready_time(void **unused G_GNUC_UNUSED)
{
    struct ledger ledger = runnable;
    uint64_t state_ns[THREAD_BLOCKED + 1] = {0};
    for (uint64_t index = 0; index < 50; index++) {
        struct window window = window_at(index);
        struct reading reading = {{window.end_ns / TICK_NS * TICK_NS, 0, 1}, 0, true};
        lay_out(&ledger, reading, &window, state_ns);
    }
    assert_int_equal(state_ns[THREAD_RUNNING], 50 * WINDOW_NS);
}

static void totals_are_exact_once_a_thread_rests(void **unused G_GNUC_UNUSED)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    struct ledger ledger = runnable;
    struct reading reading = {0};
    uint64_t state_ns[THREAD_BLOCKED + 1] = {0};
    for (uint64_t index = 0; index < 1000; index++) {
        struct window window = window_at(index);
        window.is_crowded = g_rand_boolean(dice);
        window.next_run_ns = (uint64_t)g_rand_int_range(dice, 0, WINDOW_NS);
        reading.is_runnable = index < 990 && g_rand_boolean(dice);
        if (index < 995) {
            reading.clocks.run_ns += (uint64_t)g_rand_int_range(dice, 1, WINDOW_NS / 2);
            reading.clocks.ready_ns += (uint64_t)g_rand_int_range(dice, 0, WINDOW_NS / 2);
            reading.block_count += (uint64_t)g_rand_int_range(dice, 1, 4);
        }
        lay_out(&ledger, reading, &window, state_ns);
    }
    assert_true(ledger_is_settled(&ledger));
    assert_int_equal(state_ns[THREAD_RUNNING], reading.clocks.run_ns);
    assert_int_equal(state_ns[THREAD_READY], reading.clocks.ready_ns);
}

static void threads_that_take_turns_do_not_overlap(void **unused G_GNUC_UNUSED)
{
    struct window window = window_at(1);
    uint64_t state_ns[THREAD_BLOCKED + 1] = {0};
    struct layout layouts[3];
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        struct ledger ledger = runnable;
        struct reading reading = {{(i + 1) * WINDOW_NS / 7, 0, 100}, 100, false};
        layouts[i] = lay_out(&ledger, reading, &window, state_ns);
    }
    for (uint64_t time_ns = window.begin_ns; time_ns < window.end_ns; time_ns += NS_PER_US) {
        int running_count = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
            running_count += state_at(&layouts[i], time_ns) == THREAD_RUNNING;
        assert_in_range(running_count, 0, 1);
    }
}

static void a_single_block_or_wake_keeps_its_place(void **unused G_GNUC_UNUSED)
{
    struct ledger ledger = runnable;
    uint64_t state_ns[THREAD_BLOCKED + 1] = {0};
    struct window window = window_at(0);
    window.next_run_ns = WINDOW_NS / 2;
    struct layout layout =
        lay_out(&ledger, (struct reading){{NS_PER_MS, 0, 1}, 1}, &window, state_ns);
    assert_int_equal(layout.count, 2);
    assert_int_equal(layout.phases[1].begin_ns, NS_PER_MS);
    assert_int_equal(layout.phases[1].state, THREAD_BLOCKED);

    window = window_at(1);
    layout = lay_out(&ledger, (struct reading){{3 * NS_PER_MS, 0, 2}, 1, true}, &window, state_ns);
    assert_int_equal(layout.count, 2);
    assert_int_equal(layout.phases[1].state, THREAD_RUNNING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clock_that_lags_makes_no_ready_time),
        cmocka_unit_test(totals_are_exact_once_a_thread_rests),
        cmocka_unit_test(threads_that_take_turns_do_not_overlap),
        cmocka_unit_test(a_single_block_or_wake_keeps_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
