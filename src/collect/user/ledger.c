#include "collect/user/ledger.h"

struct shares {
    uint64_t run_ns;
    uint64_t ready_ns;
};

/* What `total_ns` has beyond `given_ns`, up to `limit_ns`. */
static uint64_t owed(uint64_t total_ns, uint64_t given_ns, uint64_t limit_ns)
{
    return MIN(total_ns - MIN(given_ns, total_ns), limit_ns);
}

bool ledger_has_jumped(const struct ledger *ledger, const struct reading *reading,
                       uint64_t passed_ns)
{
    return reading->clocks.run_ns - ledger->last.clocks.run_ns > passed_ns;
}

void ledger_rebase(struct ledger *ledger, const struct reading *reading)
{
    ledger->last.clocks = reading->clocks;
    ledger->last.block_count = ledger->block_count = reading->block_count;
    ledger->run_ns = reading->clocks.run_ns;
    ledger->ready_ns = reading->clocks.ready_ns;
}

bool ledger_is_settled(const struct ledger *ledger)
{
    return ledger->state == THREAD_BLOCKED && !ledger->last.is_runnable &&
           ledger->run_ns >= ledger->last.clocks.run_ns &&
           ledger->ready_ns >= ledger->last.clocks.ready_ns;
}

static bool has_run(const struct ledger *ledger, const struct reading *reading)
{
    const struct thread_clocks *last = &ledger->last.clocks;
    return reading->clocks.run_ns > last->run_ns || reading->clocks.run_count > last->run_count;
}

bool ledger_may_lag(const struct ledger *ledger, const struct reading *reading,
                    const struct window *window)
{
    return reading->is_runnable &&
           (has_run(ledger, reading) || window->end_ns <= ledger->ran_ns + window->tick_ns);
}

/* A thread that never blocked has no third state in which to hide the lag of its clock. */
static struct shares divide(const struct ledger *ledger, const struct reading *reading,
                            const struct window *window, bool never_blocked)
{
    const struct thread_clocks *clocks = &reading->clocks;
    uint64_t length_ns = window_length_ns(window);
    uint64_t lag_ns = ledger_may_lag(ledger, reading, window) ? window->lag_ns : 0;
    uint64_t run_ns = owed(clocks->run_ns, ledger->run_ns, length_ns);
    uint64_t ready_ns = owed(clocks->ready_ns, ledger->ready_ns, length_ns - run_ns);
    run_ns = owed(clocks->run_ns + (never_blocked ? lag_ns : lag_ns / 4), ledger->run_ns,
                  length_ns - ready_ns);
    return (struct shares){run_ns, never_blocked ? length_ns - run_ns : ready_ns};
}

/* From the window's beginning. Its ready time comes just before. */
static uint64_t place_run(const struct ledger *ledger, const struct reading *reading,
                          struct window *window, struct shares shares)
{
    uint64_t length_ns = window_length_ns(window);
    uint64_t blocks = reading->block_count - ledger->last.block_count;
    bool was_blocked = ledger->state == THREAD_BLOCKED;
    if (!window->is_crowded && blocks == 0 && was_blocked && reading->is_runnable)
        return length_ns - shares.run_ns;
    if (!window->is_crowded && blocks <= 1 && !was_blocked && !reading->is_runnable)
        return shares.ready_ns;
    uint64_t offset_ns = window->next_run_ns % length_ns;
    /* With one block, a run that wrapped round would have a wait inside it that never was. */
    if (!window->is_crowded && blocks <= 1 && was_blocked)
        offset_ns = CLAMP(offset_ns, shares.ready_ns, length_ns - shares.run_ns);
    window->next_run_ns = offset_ns + shares.run_ns;
    return offset_ns;
}

static size_t add_phases(struct phase *phases, const struct window *window, struct shares shares,
                         uint64_t offset_ns)
{
    uint64_t length_ns = window_length_ns(window);
    const uint64_t ends_ns[] = {shares.run_ns, length_ns - shares.ready_ns, length_ns};
    const enum thread_state states[] = {THREAD_RUNNING, THREAD_BLOCKED, THREAD_READY};
    size_t count = 0;
    for (uint64_t time_ns = 0; time_ns < length_ns;) {
        uint64_t since_run_ns = (time_ns + length_ns - offset_ns) % length_ns;
        size_t index = since_run_ns < ends_ns[0] ? 0 : since_run_ns < ends_ns[1] ? 1 : 2;
        phases[count++] = (struct phase){window->begin_ns + time_ns, states[index]};
        time_ns += ends_ns[index] - since_run_ns;
    }
    return count;
}

size_t ledger_lay_out(struct ledger *ledger, const struct reading *reading, bool must_run,
                      struct window *window, struct phase *phases)
{
    bool has_blocked = reading->block_count > ledger->last.block_count;
    bool never_blocked = !has_blocked && ledger->last.is_runnable && reading->is_runnable;
    struct shares shares = divide(ledger, reading, window, never_blocked);
    if (shares.run_ns == 0 && (must_run || has_blocked))
        shares = (struct shares){1, shares.ready_ns - MIN(shares.ready_ns, 1)};
    size_t count = add_phases(phases, window, shares, place_run(ledger, reading, window, shares));
    ledger->run_ns += shares.run_ns;
    ledger->ready_ns += shares.ready_ns;
    ledger->last_run_ns = shares.run_ns;
    ledger->last_wait_ns = window->end_ns - window->begin_ns - shares.run_ns - shares.ready_ns;
    ledger->ran_ns = has_run(ledger, reading) ? window->end_ns : ledger->ran_ns;
    ledger->last = *reading;
    if (!reading->is_runnable) {
        /* A hypervisor's stolen time is in neither total, and stays ready time. */
        ledger->ready_ns = MIN(ledger->ready_ns, reading->clocks.ready_ns);
        ledger->state = THREAD_BLOCKED;
        if (ledger_is_settled(ledger) && phases[count - 1].state != THREAD_BLOCKED)
            phases[count++] = (struct phase){window->end_ns, THREAD_BLOCKED};
    }
    ledger->state = phases[count - 1].state;
    return count;
}
