/* The whole recording in one row, with its findings and the top of the hotspots and waits. */
#include "query/verdict_columns.h"

/* With the rest of the summary, these fill a screen of about 40 lines. */
#define HOTSPOT_ROWS 10
#define HOTSPOT_ROWS_AFTER_FINDINGS 6
#define WAIT_ROWS 4

static void add_threads(const struct run *run)
{
    const struct profile *profile = run->profile;
    struct result_table *table = run->table;
    struct pair_map counted = {0};
    view_add_usage(run, 0, &(struct usage){0});
    table_set_number(table, 0, COLUMN_THREADS, 0);
    table_set_number(table, 0, COLUMN_PROCESSES, 0);
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct usage *usage = profile_usage(profile, i);
        if (!filter_keeps_usage(run->filter, i))
            continue;
        view_add_usage(run, 0, usage);
        view_count_once(table, 0, COLUMN_THREADS, &counted, usage->thread->id);
        view_count_once(table, 0, COLUMN_PROCESSES, &counted, usage->thread->process);
    }
    pair_map_deinit(&counted);
}

static uint64_t column_sum(const struct result_table *table, enum column column)
{
    uint64_t sum = 0;
    for (uint32_t row = 0; row < table->rows->len; row++)
        sum += table_number(table, row, column);
    return sum;
}

/* Only samples and waits have stacks, so the other states cannot be split by code. */
static void narrow_to_code(struct result_table *table)
{
    table_set_number(table, 0, COLUMN_CPU_TIME, column_sum(table->hotspots, COLUMN_SELF));
    table_set_number(table, 0, COLUMN_SAMPLES, column_sum(table->hotspots, COLUMN_SAMPLES));
    if (table_cell(table, 0, COLUMN_WAIT)->type != CELL_NULL) {
        table_set_number(table, 0, COLUMN_WAIT, column_sum(table->waits, COLUMN_WAIT));
        table_set_number(table, 0, COLUMN_WAIT_COUNT, column_sum(table->waits, COLUMN_WAIT_COUNT));
    }
    table_set(table, 0, COLUMN_READY, (struct cell){CELL_NULL});
    table_set(table, 0, COLUMN_UNKNOWN, (struct cell){CELL_NULL});
}

static void split_cpu_time(struct result_table *table)
{
    if (table_number(table, 0, COLUMN_SAMPLES) == 0)
        return;
    table_set_number(table, 0, COLUMN_USER, column_sum(table->hotspots, COLUMN_USER));
    table_set_number(table, 0, COLUMN_KERNEL, column_sum(table->hotspots, COLUMN_KERNEL));
    table_set_number(table, 0, COLUMN_SPIN, column_sum(table->hotspots, COLUMN_SPIN));
    table_set_number(table, 0, COLUMN_OVERHEAD, column_sum(table->hotspots, COLUMN_OVERHEAD));
}

static void add_incomplete_stacks(struct result_table *table, const uint64_t *count_by_root)
{
    uint64_t cut_count = 0;
    enum stack_root commonest = STACK_WHOLE + 1;
    for (enum stack_root root = STACK_WHOLE + 1; root < STACK_FIRST_ID; root++) {
        cut_count += count_by_root[root];
        commonest = count_by_root[root] > count_by_root[commonest] ? root : commonest;
    }
    uint64_t count = cut_count + count_by_root[STACK_WHOLE];
    if (count) {
        struct cell share = {CELL_SHARE, .share = (double)cut_count / (double)count};
        table_set(table, 0, COLUMN_INCOMPLETE_SHARE, share);
    }
    if (cut_count) {
        table_set_text(table, 0, COLUMN_INCOMPLETE_CAUSE, code_cut_cause(commonest).cause);
        table_set_text(table, 0, COLUMN_INCOMPLETE_REMEDY, code_cut_cause(commonest).remedy);
    }
}

static void add_end(struct result_table *table, const struct profile *profile)
{
    static const char *const reasons[] = {
        [END_EXITED] = "exited",           [END_KILLED] = "killed",   [END_DURATION] = "duration",
        [END_INTERRUPTED] = "interrupted", [END_STOPPED] = "stopped", [END_GONE] = "ended"};
    const struct end_record *end = &profile->end;
    table_set_number(table, 0, COLUMN_PARTIAL, !profile->has_end || end->reason == END_INTERRUPTED);
    if (!profile->has_end)
        return;
    if (!profile_measures(profile, MEASURE_SIGHTED_WAITS)) {
        table_set_number(table, 0, COLUMN_WALKS, end->walks);
        table_set_number(table, 0, COLUMN_WALKS_MISSED, end->walks_missed);
    }
    if (end->reason < G_N_ELEMENTS(reasons))
        table_set_text(table, 0, COLUMN_END_REASON, reasons[end->reason]);
    if (end->reason == END_EXITED)
        table_set_number(table, 0, COLUMN_EXIT_STATUS, end->status);
    if (end->reason == END_KILLED || end->reason == END_INTERRUPTED)
        table_set_number(table, 0, COLUMN_SIGNAL, end->status);
}

static void add_recording(struct result_table *table, const struct profile *profile)
{
    table_set_text(table, 0, COLUMN_PROGRAM, profile->run.program);
    table_set_text(table, 0, COLUMN_COMMAND, profile->run.command);
    table_set_text(table, 0, COLUMN_COLLECTOR, profile->run.collector);
    uint64_t paused_ns = 0;
    for (uint32_t i = 0; i < profile->marks->len; i++)
        paused_ns += g_array_index(profile->marks, struct mark_record, i).paused_ns;
    table_set_number(table, 0, COLUMN_ELAPSED, profile->to_ns - profile->from_ns + paused_ns);
    table_set_number(table, 0, COLUMN_PAUSED, paused_ns);
    table_set_number(table, 0, COLUMN_DROPPED, profile->dropped_ns);
    table_set_number(table, 0, COLUMN_GAP, profile->gap_ns);
    if (profile->cpus)
        table_set_number(table, 0, COLUMN_CPUS, profile->cpus);
    table_set_number(table, 0, COLUMN_EVENTS, profile->event_count);
    table_set_number(table, 0, COLUMN_SCHEDULER_EVENTS, profile->scheduler_event_count);
    table_set_number(table, 0, COLUMN_LOST_EVENTS, profile->lost_event_count);
    add_incomplete_stacks(table, profile->stack_count_by_root);
    add_end(table, profile);
    for (uint32_t i = 0; i < profile->notes->len; i++)
        table_add_note(table, "%s", (const char *)g_ptr_array_index(profile->notes, i));
}

/* The user's function that is behind the largest part of any one row. */
static const struct function *find_next_function(const struct result_table *hotspots)
{
    const struct function *best = NULL;
    double best_ns = 0;
    for (uint32_t row = 0; row < hotspots->rows->len; row++) {
        const struct function *function = table_cell(hotspots, row, COLUMN_FUNCTION)->function;
        double time_ns = (double)table_number(hotspots, row, COLUMN_SELF);
        if (table_cell(hotspots, row, COLUMN_USER_FUNCTION)->type != CELL_NULL) {
            function = table_cell(hotspots, row, COLUMN_USER_FUNCTION)->function;
            time_ns *= table_cell(hotspots, row, COLUMN_USER_SHARE)->share;
        }
        if (function->origin > ORIGIN_SYSTEM && time_ns > best_ns) {
            best = function;
            best_ns = time_ns;
        }
    }
    return best;
}

/* A function that only called others is not a hotspot. */
static uint32_t count_hot_rows(const struct result_table *hotspots)
{
    uint32_t count = 0;
    for (uint32_t row = 0; row < hotspots->rows->len; row++)
        count += table_number(hotspots, row, COLUMN_SELF) > 0;
    return count;
}

static const struct view *find_next_view(const struct result_table *summary,
                                         const struct result_table *findings)
{
    if (!findings || !table_number(findings, 0, COLUMN_IS_CEILING))
        return summary->waits->rows->len ? &waits_view : &threads_view;
    return table_cell(findings, 0, COLUMN_KIND)->text == cause_infos[CAUSE_MEMORY_STALL].name
               ? &memory_view
               : &sharing_view;
}

static bool fill_summary(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct request *request = run->request;
    struct result_table *table = run->table;
    table->limit = 1;
    table->hotspots = view_run_inside(run, &hotspots_view);
    table->waits = view_run_inside(run, &waits_view);
    table->waits->limit = request->has_limit ? request->limit : WAIT_ROWS;
    table->next_function = find_next_function(table->hotspots);

    table_add_row(table);
    add_recording(table, run->profile);
    add_threads(run);
    if (filter_has_code(run->filter))
        narrow_to_code(table);
    split_cpu_time(table);
    if (run->account)
        verdict_columns_fill(run);

    const struct result_table *findings =
        run->account ? table_cell(table, 0, COLUMN_FINDINGS)->table : NULL;
    bool has_findings = findings && findings->rows->len;
    uint32_t hot_rows =
        has_findings && run->is_for_text ? HOTSPOT_ROWS_AFTER_FINDINGS : HOTSPOT_ROWS;
    table->hotspots->limit =
        MIN(request->has_limit ? request->limit : hot_rows, count_hot_rows(table->hotspots));
    if (has_findings && table_cell(findings, 0, COLUMN_FUNCTION)->type != CELL_NULL)
        table->next_function = table_cell(findings, 0, COLUMN_FUNCTION)->function;
    table->next_view = find_next_view(table, has_findings ? findings : NULL)->name;
    return true;
}

const struct view summary_view = {
    .name = "summary",
    .help = "the verdict, the hottest code and the costliest waits (the default)",
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .figures = COLUMN_LIST(
        COLUMN_PROGRAM, COLUMN_COMMAND, COLUMN_ELAPSED, COLUMN_PAUSED, COLUMN_CPUS, COLUMN_THREADS,
        COLUMN_PROCESSES, COLUMN_CPU_TIME, COLUMN_USER, COLUMN_KERNEL, COLUMN_SPIN, COLUMN_OVERHEAD,
        COLUMN_READY, COLUMN_WAIT, COLUMN_UNKNOWN, COLUMN_WAIT_COUNT, COLUMN_EFFECTIVE_CPUS,
        COLUMN_WORKERS, COLUMN_IDLE_THREADS, COLUMN_IDLE_WAIT, COLUMN_OVERSUBSCRIBED,
        COLUMN_CRITICAL_CPU, COLUMN_CRITICAL_READY, COLUMN_CRITICAL_WAIT),
    .details = COLUMN_LIST(
        COLUMN_COLLECTOR, COLUMN_EVENTS, COLUMN_SCHEDULER_EVENTS, COLUMN_SAMPLES,
        COLUMN_LOST_EVENTS, COLUMN_GAP, COLUMN_DROPPED, COLUMN_WALKS, COLUMN_WALKS_MISSED,
        COLUMN_INCOMPLETE_SHARE, COLUMN_INCOMPLETE_CAUSE, COLUMN_INCOMPLETE_REMEDY, COLUMN_PARTIAL,
        COLUMN_END_REASON, COLUMN_EXIT_STATUS, COLUMN_SIGNAL, COLUMN_PREDICTED_CPUS,
        COLUMN_PREDICTED_ELAPSED, COLUMN_PREDICTED_SPEEDUP, COLUMN_PREDICTED_LIMIT,
        COLUMN_PREDICTED_REASON, COLUMN_CORE_TIME, COLUMN_FINDINGS),
    .fill = fill_summary,
};
