/* On seeded random schedules, core time adds up and each cause gets its known share.
 *
 * A schedule is a row of phases. Each deals the workers random parts, and adds to the truth what
 * the rules for charging lost time make of those parts. */
#include "analysis/cause.h"
#include "schedule.h"

#define TOLERANCE 0.01 /* of the core time that is not unused */

enum {
    SCHEDULE_COUNT = 400,
    PHASE_COUNT = 12,
    LONGEST_PHASE_MS = 12,
    /* All work twice for this long, so that each is beyond doubt a worker. */
    WARM_UP_MS = 50,
    /* All wait for this long, so that none is busy for the whole run and blamed for the sleeps. */
    BREAK_MS = 30,
    /* Beside this many workers, the main thread's serial work is too little to make it another. */
    MANY_WORKERS = 16,
    MAIN_THREAD = 1,
};

struct plan {
    GRand *dice;
    uint32_t workers;
    uint32_t usable_cpus;
    enum cause ready_cause;
    uint32_t offset; /* of the worker that gets the first part */
    double now_ms;
    double truth_ms[CAUSE_LIMIT];
};

/* From `least` to `most`. */
static uint32_t roll(struct plan *plan, uint32_t least, uint32_t most)
{
    return (uint32_t)g_rand_int_range(plan->dice, (int32_t)least, (int32_t)most + 1);
}

static uint32_t worker_at(const struct plan *plan, uint32_t place)
{
    g_assert(plan->workers > 0);
    return MAIN_THREAD + 1 + (plan->offset + place) % plan->workers;
}

static void add_warm_up(struct plan *plan)
{
    plan->now_ms += WARM_UP_MS;
    for (uint32_t place = 0; place < plan->workers; place++) {
        if (place < plan->usable_cpus)
            runs(worker_at(plan, place), plan->now_ms, "work");
        else
            queues(worker_at(plan, place), plan->now_ms);
    }
    waits(MAIN_THREAD, plan->now_ms, CONDVAR, worker_at(plan, 0));
    plan->truth_ms[CAUSE_EFFECTIVE] += plan->usable_cpus * WARM_UP_MS;
    plan->offset += plan->usable_cpus;
}

static void add_break(struct plan *plan)
{
    plan->now_ms += BREAK_MS;
    all_wait(MAIN_THREAD, plan->workers + 1, plan->now_ms, DISK, 0);
    plan->truth_ms[CAUSE_IO] += plan->usable_cpus * BREAK_MS;
}

/* Gives their parts to the first worker, at which all chains end, and to the main thread. Returns
 * the cause of the CPUs that those chains idle. */
static enum cause cast_root(struct plan *plan)
{
    static const enum cause causes[] = {CAUSE_IMBALANCE, CAUSE_IO, CAUSE_SLEEP, CAUSE_NO_WORK,
                                        CAUSE_SERIAL};
    bool main_may_work = plan->workers >= MIN(schedule.cpus, MANY_WORKERS);
    enum cause cause = causes[roll(plan, 0, main_may_work ? 4 : 3)];
    uint32_t root = worker_at(plan, 0);
    if (cause == CAUSE_SERIAL) {
        runs(MAIN_THREAD, plan->now_ms, "prepare");
        waits(root, plan->now_ms, CONDVAR, MAIN_THREAD);
        return cause;
    }
    if (cause == CAUSE_IMBALANCE)
        runs(root, plan->now_ms, "work");
    else
        waits(root, plan->now_ms,
              cause == CAUSE_IO      ? DISK
              : cause == CAUSE_SLEEP ? NAP
                                     : REQUEST,
              0);
    waits(MAIN_THREAD, plan->now_ms, CONDVAR, root);
    return cause;
}

static enum cause cast_runner(struct plan *plan, uint32_t thread, bool may_spin)
{
    uint32_t part = roll(plan, 0, 4);
    if (part == 0 && may_spin) {
        polls(thread, plan->now_ms);
        return CAUSE_SPIN;
    }
    runs_at(thread, plan->now_ms, part == 1 ? "signal > c syscall" : "work",
            part == 1 ? EVENT_IN_FUTEX : 0, 0);
    return part == 1 ? CAUSE_OVERHEAD : CAUSE_EFFECTIVE;
}

static void claim(struct plan *plan, enum cause cause, uint32_t wanted, uint32_t *free_cpus,
                  double length_ms)
{
    uint32_t count = MIN(wanted, *free_cpus);
    *free_cpus -= count;
    plan->truth_ms[cause] += count * length_ms;
}

static void add_phase(struct plan *plan)
{
    double length_ms = g_rand_double_range(plan->dice, 1, LONGEST_PHASE_MS);
    plan->now_ms += length_ms;
    plan->offset = roll(plan, 0, plan->workers - 1);
    uint32_t free_cpus = plan->usable_cpus;
    enum cause cause = cast_root(plan);
    claim(plan, CAUSE_EFFECTIVE, cause == CAUSE_SERIAL || cause == CAUSE_IMBALANCE, &free_cpus,
          length_ms);

    uint32_t others = plan->workers - 1;
    uint32_t running = roll(plan, 0, MIN(others, free_cpus));
    uint32_t ready = roll(plan, 0, 1) ? roll(plan, 0, (others - running + 1) / 2) : 0;
    uint32_t locked_out = roll(plan, 0, (others - running - ready + 1) / 2);
    uint32_t chained = others - running - ready - locked_out;
    uint32_t place = 1;
    for (; place <= chained; place++)
        waits(worker_at(plan, place), plan->now_ms, CONDVAR,
              worker_at(plan, roll(plan, 0, place - 1)));
    for (uint32_t i = 0; i < running; i++)
        claim(plan, cast_runner(plan, worker_at(plan, place++), ready == 0), 1, &free_cpus,
              length_ms);
    for (uint32_t i = 0; i < ready; i++)
        queues(worker_at(plan, place++), plan->now_ms);
    for (uint32_t i = 0; i < locked_out; i++)
        waits(worker_at(plan, place++), plan->now_ms, MUTEX, worker_at(plan, 0));
    claim(plan, plan->ready_cause, ready, &free_cpus, length_ms);
    /* A holder that waits for the main thread or for a request passes the blame on. */
    bool lacks_work = cause == CAUSE_SERIAL || cause == CAUSE_NO_WORK;
    claim(plan, CAUSE_LOCK, lacks_work ? 0 : locked_out, &free_cpus, length_ms);
    claim(plan, cause, free_cpus, &free_cpus, length_ms);
}

static void write_schedule(struct plan *plan, uint32_t cpus)
{
    schedule_begin(cpus);
    plan->workers = roll(plan, 2, 2 * cpus);
    plan->usable_cpus = MIN(plan->workers, cpus);
    plan->ready_cause = roll(plan, 0, 1) ? CAUSE_THROTTLED : CAUSE_PREEMPTED;
    new_process("demo", 0, 0);
    for (uint32_t i = 0; i < plan->workers; i++)
        new_thread("worker", MAIN_THREAD, 0);
    add_warm_up(plan);
    add_warm_up(plan);
    add_break(plan);
    for (int i = 0; i < PHASE_COUNT; i++)
        add_phase(plan);
    for (uint32_t left = roll(plan, 0, 200); left > 0; left--)
        waits(new_thread("idler", MAIN_THREAD, 0), plan->now_ms, left % 2 ? NAP : REQUEST, 0);
    plan->truth_ms[CAUSE_UNUSED] = (cpus - plan->usable_cpus) * plan->now_ms;
    ADD(TABLE_LOAD, load_record, ms(plan->now_ms),
        .throttled_ns = ms(plan->truth_ms[CAUSE_THROTTLED]));
    schedule_end();
}

static void check_schedule(uint32_t seed, uint32_t cpus)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    struct plan plan = {dice};
    write_schedule(&plan, cpus);
    ASK(.view = "causes");
    double tolerance_ms = TOLERANCE * plan.usable_cpus * plan.now_ms;
    double sum_ms = 0;
    for (enum cause cause = 0; cause < CAUSE_LIMIT; cause++) {
        const char *name = cause_infos[cause].name;
        double found_ms =
            cause == CAUSE_DEADLOCK ? 0 : ms_of(row_with(COLUMN_CAUSE, name), COLUMN_SECONDS);
        sum_ms += found_ms;
        if (!(fabs(found_ms - plan.truth_ms[cause]) <= tolerance_ms))
            fail_msg("seed %u, %u workers on %u CPUs: %s has %g ms, not %g", seed, plan.workers,
                     cpus, name, found_ms, plan.truth_ms[cause]);
    }
    assert_within(sum_ms, cpus * plan.now_ms, tolerance_ms);
}

static void test_each_cause_gets_its_share(void **state G_GNUC_UNUSED)
{
    /* From 1 to 256 CPUs, in equal ratios. */
    for (uint32_t seed = 0; seed < SCHEDULE_COUNT; seed++)
        check_schedule(seed, (uint32_t)lround(pow(256, seed / (SCHEDULE_COUNT - 1.0))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SKETCH_TEST(test_each_cause_gets_its_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
