/* CPU time from the bottom up: a sample's innermost frame gets it as self time, and each row that
 * any of its frames falls in gets it once as total time. */
#include "model/ballot.h"
#include "model/stacks.h"
#include "query/piles.h"
#include "query/views.h"

/* What samples add to the row of their innermost frame. */
struct own_cost {
    uint64_t self_ns;
    uint64_t kernel_ns;
    uint64_t unsampled_ns;
    uint64_t samples;
    uint64_t activity_ns[ACTIVITY_SPIN + 1];
    struct sample_cost timed; /* its classes, and its elapsed and critical time */
};

struct pile {
    const struct sample *sample; /* any of its own */
    struct own_cost own;
};

struct cost {
    struct own_cost own;
    uint64_t total_ns;
    const struct pile *last_pile; /* so that recursion counts once */
    /* Several functions can have code in one line: a template's instances, or a lambda and the
     * function around it. */
    const struct function *first_function;
    bool has_several_functions;
    bool has_several_names; /* plain ones */
};

static struct cost *find_cost(GArray *costs, uint32_t row)
{
    if (row >= costs->len)
        g_array_set_size(costs, row + 1);
    return &g_array_index(costs, struct cost, row);
}

static void add_own_cost(struct own_cost *sum, const struct own_cost *cost)
{
    sum->self_ns += cost->self_ns;
    sum->kernel_ns += cost->kernel_ns;
    sum->unsampled_ns += cost->unsampled_ns;
    sum->samples += cost->samples;
    for (size_t i = 0; i < G_N_ELEMENTS(sum->activity_ns); i++)
        sum->activity_ns[i] += cost->activity_ns[i];
    for (size_t i = 0; i < G_N_ELEMENTS(sum->timed.class_ns); i++)
        sum->timed.class_ns[i] += cost->timed.class_ns[i];
    sum->timed.elapsed_ns += cost->timed.elapsed_ns;
    sum->timed.critical_ns += cost->timed.critical_ns;
}

static struct own_cost cost_of_sample(const struct run *run, uint32_t index)
{
    const struct sample *sample = profile_sample(run->profile, index);
    struct own_cost cost = {sample->cpu_ns, sample->in_kernel ? sample->cpu_ns : 0,
                            sample->count ? 0 : sample->cpu_ns, sample->count};
    cost.activity_ns[sample->activity] = sample->cpu_ns;
    if (run->account)
        cost.timed = run->account->sample_costs[index];
    return cost;
}

static GArray *pile_samples(const struct run *run)
{
    const struct profile *profile = run->profile;
    struct key_set thread_keys = key_set_within(&run->request->keys, DOMAIN_THREAD);
    GArray *piles = g_array_new(false, false, sizeof(struct pile));
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (!filter_keeps_sample(run->filter, sample))
            continue;
        struct pile pile = {sample, cost_of_sample(run, i)};
        uint32_t index =
            pile_number(&numbers, sample->stack, sample->kernel_stack, 0, &thread_keys,
                        &(struct subject){.usage = profile_usage(profile, sample->usage)});
        if (index == piles->len)
            g_array_append_val(piles, pile);
        else
            add_own_cost(&g_array_index(piles, struct pile, index).own, &pile.own);
    }
    pair_map_deinit(&numbers);
    return piles;
}

static void write_timing(const struct run *run, uint32_t row, const struct sample_cost *sum)
{
    struct result_table *table = run->table;
    table_set_number(table, row, COLUMN_POOR, (uint64_t)sum->class_ns[BUSY_POOR]);
    table_set_number(table, row, COLUMN_OK, (uint64_t)sum->class_ns[BUSY_OK]);
    table_set_number(table, row, COLUMN_IDEAL, (uint64_t)sum->class_ns[BUSY_IDEAL]);
    table_set_number(table, row, COLUMN_CRITICAL, (uint64_t)sum->critical_ns);
    table_set(
        table, row, COLUMN_ELAPSED_SHARE,
        (struct cell){CELL_SHARE, .share = sum->elapsed_ns / (double)run->account->elapsed_ns});
}

static void vote_for_user_function(struct ballot *ballot, const struct code *code, uint32_t row,
                                   const struct pile *pile, const struct frame *leaf)
{
    const struct frame *frame = stack_user_frame(code, pile->sample->stack);
    if (frame && frame->function->origin > MAX(leaf->function->origin, ORIGIN_SYSTEM))
        ballot_vote(ballot, row, frame->function->id, pile->own.self_ns, frame->function);
}

/* A row has two contests: one by self time and, for when it has none, one by its callees' time. */
static uint32_t line_contest(uint32_t row, bool is_self)
{
    return row * 2 + is_self;
}

static void note_line_function(struct cost *cost, const struct function *function)
{
    if (!cost->first_function)
        cost->first_function = function;
    cost->has_several_functions |= function != cost->first_function;
    cost->has_several_names |= function->plain != cost->first_function->plain;
}

/* A line that several functions share gets their common plain name, or else the costliest. */
static void write_line_function(struct result_table *table, uint32_t row, const struct cost *cost,
                                const struct ballot *ballot)
{
    if (!cost->has_several_functions)
        return;
    const struct frame *frame = ballot_winner(ballot, line_contest(row, true));
    frame = frame ? frame : ballot_winner(ballot, line_contest(row, false));
    key_write(KEY_LINE, &(struct subject){.frame = frame}, table, row);
    if (cost->has_several_names)
        return;
    struct function *common = table_own(table, g_memdup2(frame->function, sizeof *common));
    common->name = common->plain;
    common->label = common->plain;
    common->distinction = NULL;
    table_set_function(table, row, COLUMN_FUNCTION, common);
}

static void write_cost(const struct run *run, uint32_t row, const struct own_cost *cost)
{
    struct result_table *table = run->table;
    table_set_number(table, row, COLUMN_SELF, cost->self_ns);
    table_set_number(table, row, COLUMN_SAMPLES, cost->samples);
    if (cost->samples == 0 && cost->unsampled_ns)
        return;
    table_set_number(table, row, COLUMN_KERNEL, cost->kernel_ns);
    table_set_number(table, row, COLUMN_USER, cost->self_ns - cost->kernel_ns - cost->unsampled_ns);
    table_set_number(table, row, COLUMN_SPIN, cost->activity_ns[ACTIVITY_SPIN]);
    table_set_number(table, row, COLUMN_OVERHEAD, cost->activity_ns[ACTIVITY_OVERHEAD]);
    if (run->account)
        write_timing(run, row, &cost->timed);
}

static void write_user_function(struct result_table *table, uint32_t row,
                                const struct ballot *ballot)
{
    uint64_t self_ns = table_number(table, row, COLUMN_SELF);
    if (!ballot_winner(ballot, row) || !self_ns)
        return;
    double share = (double)ballot_winning_weight(ballot, row) / (double)self_ns;
    table_set_function(table, row, COLUMN_USER_FUNCTION, ballot_winner(ballot, row));
    table_set(table, row, COLUMN_USER_SHARE, (struct cell){CELL_SHARE, .share = share});
}

static bool fill_hotspots(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct profile *profile = run->profile;
    struct grouping grouping = {run->request->keys, run->table};
    bool is_by_code = key_set_within(&grouping.keys, DOMAIN_CODE).count > 0;
    bool is_by_line = key_set_has(&grouping.keys, KEY_LINE);
    struct ballot user_functions = {0};
    struct ballot line_functions = {0};
    g_autoptr(GArray) costs = g_array_new(false, true, sizeof(struct cost));
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    uint64_t whole_ns = 0;
    g_autoptr(GArray) piles = pile_samples(run);
    for (uint32_t i = 0; i < piles->len; i++) {
        const struct pile *pile = &g_array_index(piles, struct pile, i);
        const struct sample *sample = pile->sample;
        whole_ns += pile->own.self_ns;
        stack_expand(&profile->code, sample->stack, sample->kernel_stack, frames);
        for (uint32_t depth = 0; depth < (is_by_code ? frames->len : 1); depth++) {
            struct subject subject = {frames->pdata[depth], profile_usage(profile, sample->usage)};
            uint32_t row = grouping_row(&grouping, &subject);
            struct cost *cost = find_cost(costs, row);
            if (depth == 0)
                add_own_cost(&cost->own, &pile->own);
            if (depth == 0 && is_by_code)
                vote_for_user_function(&user_functions, &profile->code, row, pile, subject.frame);
            if (is_by_line) {
                note_line_function(cost, subject.frame->function);
                ballot_vote(&line_functions, line_contest(row, depth == 0),
                            subject.frame->function->id, pile->own.self_ns, subject.frame);
            }
            if (cost->last_pile != pile)
                cost->total_ns += pile->own.self_ns;
            cost->last_pile = pile;
        }
    }

    for (uint32_t row = 0; row < costs->len; row++) {
        table_set_number(run->table, row, COLUMN_TOTAL, find_cost(costs, row)->total_ns);
        write_cost(run, row, &find_cost(costs, row)->own);
        write_user_function(run->table, row, &user_functions);
        write_line_function(run->table, row, find_cost(costs, row), &line_functions);
    }
    table_set_shares(run->table, COLUMN_SELF_SHARE, COLUMN_SELF, whole_ns);
    table_sort(run->table, COLUMN_TOTAL); /* the order among equal self times */
    ballot_deinit(&user_functions);
    ballot_deinit(&line_functions);
    grouping_deinit(&grouping);
    return true;
}

const struct view hotspots_view = {
    .name = "hotspots",
    .title = "bottom-up",
    .help = "CPU time by function, from the bottom up",
    .default_keys = "function",
    .group_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .figures = COLUMN_LIST(COLUMN_SELF, COLUMN_TOTAL, COLUMN_USER, COLUMN_KERNEL, COLUMN_SPIN,
                           COLUMN_OVERHEAD, COLUMN_SAMPLES, COLUMN_SELF_SHARE, COLUMN_POOR,
                           COLUMN_OK, COLUMN_IDEAL, COLUMN_ELAPSED_SHARE, COLUMN_CRITICAL),
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .details = COLUMN_LIST(COLUMN_USER_FUNCTION, COLUMN_USER_SHARE),
    .text_figures = COLUMN_LIST(COLUMN_SELF, COLUMN_SELF_SHARE, COLUMN_TOTAL, COLUMN_SPIN),
    .spare_columns = COLUMN_LIST(COLUMN_TOTAL),
    .sort = COLUMN_SELF,
    .text_limit = 25,
    .fill = fill_hotspots,
};
