/* Time spent blocked, and what it cost. A row shows its costliest site, that site's costliest
 * stack, and the waker that ended most of the waiting there. */
#include "analysis/hold_site.h"
#include "model/ballot.h"
#include "model/stacks.h"
#include "query/percentiles.h"

/* Waiting that loses no core time weighs this much less. */
#define WAIT_DISCOUNT 100

static uint64_t site_identity(const struct frame *frame)
{
    return key_identity(KEY_LINE, &(struct subject){.frame = frame});
}

/* Without an account, or where nothing was lost, the longest waiting decides. */
static uint64_t weight_of(const struct run *run, uint32_t index)
{
    const struct wait *wait = profile_wait(run->profile, index);
    uint64_t lost_ns = run->account ? (uint64_t)run->account->wait_costs[index].lost_ns : 0;
    return lost_ns + wait->wait_ns / WAIT_DISCOUNT;
}

static void add_wait(const struct run *run, uint32_t row, uint32_t index)
{
    struct result_table *table = run->table;
    const struct wait *wait = profile_wait(run->profile, index);
    if (run->account) {
        table_add_number(table, row, COLUMN_LOST,
                         (uint64_t)run->account->wait_costs[index].lost_ns);
        table_add_number(table, row, COLUMN_CRITICAL,
                         (uint64_t)run->account->wait_costs[index].critical_ns);
    }
    table_add_number(table, row, COLUMN_WAIT, wait->wait_ns);
    table_add_number(table, row, COLUMN_WAIT_COUNT, wait->count);
    table_add_number(table, row, COLUMN_OPEN_COUNT, wait->open_count);
    if (!profile_measures(run->profile, MEASURE_POLLED_STATES))
        table_set_number(table, row, COLUMN_LONGEST,
                         MAX(table_number(table, row, COLUMN_LONGEST), wait->longest_ns));
}

static void write_site(const struct run *run, uint32_t row, const struct wait *wait)
{
    struct result_table *table = run->table;
    struct subject subject = {.frame = wait->site, .wait = wait};
    key_write(KEY_OBJECT, &subject, table, row);
    key_write(KEY_LINE, &subject, table, row);
    table_set_text(table, row, COLUMN_CALL, profile_call(run->profile, wait->call)->name);
    if (wait->object->address)
        table_set_number(table, row, COLUMN_ADDRESS, wait->object->address);
    table_set_text(table, row, COLUMN_REASON, wait->reason);
    table_set(table, row, COLUMN_STACK, (struct cell){CELL_STACK, .number = wait->stack});
    if (wait->reason_stack)
        table_set(table, row, COLUMN_KERNEL_STACK,
                  (struct cell){CELL_STACK, .number = wait->reason_stack});
}

static void write_waker(const struct run *run, uint32_t row, const struct wait *wait)
{
    table_set_text(run->table, row, COLUMN_WAKER, wait_waker_sort(wait));
    const struct thread *waker = profile_thread(run->profile, wait->waker);
    if (waker) {
        char *label = key_label(
            KEY_THREAD, &(struct subject){.usage = &(struct usage){(struct thread *)waker}});
        table_set_text(run->table, row, COLUMN_WAKER_THREAD, table_own(run->table, label));
        table_set_text(run->table, row, COLUMN_WAKER_PROCESS, waker->process_name);
    }
    const struct frame *frame = stack_user_frame(&run->profile->code, wait->waker_stack);
    /* A thread ends in libc, after all the code that would tell anything. */
    if (!frame || wait->kind == WAIT_JOIN)
        return;
    table_set_function(run->table, row, COLUMN_WAKER_FUNCTION, frame->function);
    table_set_source(run->table, row, COLUMN_WAKER_FILE, frame->file, frame->line);
}

/* For each object, the line on which it was held for most of the waiting. */
static void find_holders(const struct account *account, struct ballot *holders)
{
    for (uint32_t i = 0; i < account->holds->len; i++) {
        const struct hold *hold = &g_array_index(account->holds, struct hold, i);
        const struct function *inside = NULL;
        const struct frame *frame = hold_frame(&account->profile->code, hold, &inside);
        if (frame)
            ballot_vote(holders, hold->lock->id, site_identity(frame), (uint64_t)hold->held_ns,
                        frame);
    }
}

static void write_holder(struct result_table *table, uint32_t row, const struct frame *frame)
{
    if (!frame)
        return;
    table_set_function(table, row, COLUMN_HOLDER_FUNCTION, frame->function);
    table_set_source(table, row, COLUMN_HOLDER_FILE, frame->file, frame->line);
}

/* `rows` has the row of each wait, or NO_ROW. */
static void describe_rows(const struct run *run, const uint32_t *rows, const struct ballot *sites)
{
    const struct profile *profile = run->profile;
    struct ballot stacks = {0};
    struct ballot wakers = {0};
    struct ballot holders = {0};
    if (run->account)
        find_holders(run->account, &holders);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        const struct wait *winner = ballot_winner(sites, rows[i]);
        if (!winner)
            continue;
        bool is_at_site = site_identity(winner->site) == site_identity(wait->site);
        /* A true wait tells more than a sample in the same place. */
        uint64_t place = (uint64_t)wait->stack << 32 | wait->object->id << 1 | (wait->sample != 0);
        if (is_at_site)
            ballot_vote(&stacks, rows[i], place, weight_of(run, i), wait);
        const struct frame *waker = stack_user_frame(&profile->code, wait->waker_stack);
        uint64_t identity = waker ? site_identity(waker) : UINT64_MAX - wait->flags;
        /* Where the cost is CPU time, the site may have no waits of its own. */
        if (wait_waker_sort(wait) && (is_at_site || winner->sample))
            ballot_vote(&wakers, rows[i], identity, wait->wait_ns, wait);
    }
    for (uint32_t row = 0; row < run->table->rows->len; row++) {
        const struct wait *wait = ballot_winner(&stacks, row);
        write_site(run, row, wait);
        write_holder(run->table, row, ballot_winner(&holders, wait->object->id));
        if (ballot_winner(&wakers, row))
            write_waker(run, row, ballot_winner(&wakers, row));
    }
    ballot_deinit(&stacks);
    ballot_deinit(&wakers);
    ballot_deinit(&holders);
}

/* They cost a pass over all steps. */
static bool shows_percentiles(const struct run *run)
{
    /* A polled wait stands for all that fell into its window. */
    if (profile_measures(run->profile, MEASURE_POLLED_STATES))
        return false;
    for (enum column column = COLUMN_P50; column <= COLUMN_P99; column++) {
        if (column == run->request->sort || column_set_has(&run->table->data_columns, column))
            return true;
    }
    return false;
}

static bool fill_waits(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct profile *profile = run->profile;
    if (!profile_measures(profile, MEASURE_SWITCHES))
        table_add_note(run->table, "Waits were not measured in this recording.");
    struct grouping grouping = {run->request->keys, run->table};
    struct ballot sites = {0};
    struct pair_map members = {0};
    g_autofree uint32_t *rows = g_new(uint32_t, profile->waits->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        rows[i] = NO_ROW;
        bool costs_nothing = !run->account || run->account->wait_costs[i].lost_ns == 0;
        if ((wait->sample && costs_nothing) || !filter_keeps_wait(run->filter, wait))
            continue;
        struct subject subject = {wait->site, profile_usage(profile, wait->usage), wait};
        rows[i] = grouping_row(&grouping, &subject);
        add_wait(run, rows[i], i);
        view_count_once(run->table, rows[i], COLUMN_THREADS, &members, subject.usage->thread->id);
        ballot_vote(&sites, rows[i], site_identity(wait->site), weight_of(run, i), wait);
    }
    describe_rows(run, rows, &sites);
    if (!run->is_inside && shows_percentiles(run))
        percentiles_fill(run, rows);
    table_sort(run->table, COLUMN_WAIT); /* the order among equal losses */
    pair_map_deinit(&members);
    ballot_deinit(&sites);
    grouping_deinit(&grouping);
    return true;
}

const struct view waits_view = {
    .name = "waits",
    .help = "what was waited for, where, at what cost, and who ended it",
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .default_keys = "object",
    .group_domains = DOMAIN_CODE | DOMAIN_THREAD | DOMAIN_WAIT | DOMAIN_STACK,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD | DOMAIN_WAIT,
    .figures =
        COLUMN_LIST(COLUMN_LOST, COLUMN_WAIT, COLUMN_WAIT_COUNT, COLUMN_OPEN_COUNT, COLUMN_P50,
                    COLUMN_P90, COLUMN_P99, COLUMN_LONGEST, COLUMN_CRITICAL, COLUMN_THREADS),
    .details = COLUMN_LIST(
        COLUMN_KIND, COLUMN_OBJECT, COLUMN_ADDRESS, COLUMN_FUNCTION, COLUMN_MODULE, COLUMN_FILE,
        COLUMN_LINE, COLUMN_WAKER, COLUMN_WAKER_FUNCTION, COLUMN_WAKER_FILE, COLUMN_WAKER_LINE,
        COLUMN_WAKER_THREAD, COLUMN_WAKER_PROCESS, COLUMN_HOLDER_FUNCTION, COLUMN_HOLDER_FILE,
        COLUMN_HOLDER_LINE, COLUMN_CALL, COLUMN_REASON, COLUMN_STACK, COLUMN_KERNEL_STACK),
    .text_figures = COLUMN_LIST(COLUMN_LOST, COLUMN_WAIT, COLUMN_WAIT_COUNT, COLUMN_P99,
                                COLUMN_OPEN_COUNT, COLUMN_THREADS),
    .text_details =
        COLUMN_LIST(COLUMN_KIND, COLUMN_FUNCTION, COLUMN_FILE, COLUMN_LINE, COLUMN_WAKER_FUNCTION),
    .spare_columns =
        COLUMN_LIST(COLUMN_P99, COLUMN_THREADS, COLUMN_OPEN_COUNT, COLUMN_WAKER_FUNCTION,
                    COLUMN_WAIT_COUNT, COLUMN_FILE, COLUMN_KIND),
    .sort = COLUMN_LOST,
    .text_limit = 25,
    .fill = fill_waits,
};
