#include "query/query.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "query/estimates.h"

const struct view *const views[] = {
    &summary_view, &findings_view,    &causes_view,  &hotspots_view, &tree_view,  &callers_view,
    &source_view,  &asm_view,         &threads_view, &waits_view,    &wakes_view, &sharing_view,
    &memory_view,  &concurrency_view, &marks_view,   NULL,
};

struct profile_options query_profile_options(const struct request *request)
{
    struct profile_options options = {
        .from_ns = request->from_ns,
        .to_ns = request->to_ns,
        .splits_by_cpu = key_set_has_place(&request->keys),
        .keeps_listings = request->view->needs & NEEDS_LISTINGS,
        .keeps_steps = request->view->needs & NEEDS_STEPS,
    };
    if (key_set_has(&request->keys, KEY_PROCESS) || key_set_has(&request->keys, KEY_POOL))
        options.likeness = LIKES_IN_PROCESS;
    if (key_set_has(&request->keys, KEY_THREAD))
        options.likeness = LIKES_NONE;
    for (uint32_t i = 0; i < request->conditions->len; i++) {
        const struct condition *condition =
            &g_array_index(request->conditions, struct condition, i);
        options.splits_by_cpu |= key_is_place(condition->key);
        /* A number picks one thread or process out from among its likes. */
        bool is_id = strspn(condition->pattern, "0123456789") == strlen(condition->pattern);
        if (is_id && condition->key == KEY_PROCESS)
            options.likeness = MAX(options.likeness, LIKES_IN_PROCESS);
        if (condition->key == KEY_THREAD && !strchr(condition->pattern, '*'))
            options.likeness = LIKES_NONE;
    }
    return options;
}

static struct result_table *create_table(const struct request *request,
                                         const struct profile *profile)
{
    const struct view *view = request->view;
    struct column_set columns = request_columns(request);
    struct result_table *table = table_create(view->name, &columns);
    table->code = &profile->code;
    estimates_mark(table, profile);
    if (request->columns.count) {
        table->has_chosen_columns = true;
        table->data_columns = request->columns;
        table->text_columns = request->columns;
        return table;
    }
    table->spare_columns = view->spare_columns;
    table->text_columns.count = 0;
    column_set_add(&table->text_columns, view->text_figures);
    if (column_infos[request->sort].unit <= UNIT_SHARE)
        column_set_add(&table->text_columns, COLUMN_LIST(request->sort));
    for (uint32_t i = 0; !view->shows_keys_itself && i < request->keys.count; i++)
        column_set_add(&table->text_columns, key_infos[request->keys.items[i]].text_columns);
    column_set_add(&table->text_columns, view->text_details);
    column_set_add(&table->text_columns, COLUMN_LIST(request->sort));
    return table;
}

static bool fill_table(const struct run *run, GError **error)
{
    if (!run->request->view->fill(run, error))
        return false;
    if (run->request->view->sort)
        table_sort(run->table, run->request->view->sort);
    if (run->is_for_text && run->request->view->text_sort)
        table_sort(run->table, run->request->view->text_sort);
    if (run->request->sort)
        table_sort(run->table, run->request->sort);
    return true;
}

struct result_table *view_run_inside(const struct run *run, const struct view *view)
{
    struct request request;
    request_init(&request, &(struct request_words){.view = view->name}, NULL);
    struct run inner = {
        &request,     run->profile,     run->filter, create_table(&request, run->profile),
        run->account, run->is_for_text, true,        run->is_for_viewer};
    fill_table(&inner, NULL);
    request_deinit(&request);
    return inner.table;
}

/* What makes every figure less than it seems. */
static void add_warnings(struct result_table *table, const struct request *request,
                         const struct profile *profile)
{
    double end_s = (double)profile->recorded_to_ns / NS_PER_S;
    if (!profile->has_end)
        table_add_note(table, "This recording is partial: it was cut short after %.2f s.", end_s);
    else if (profile->end.reason == END_INTERRUPTED)
        table_add_note(table, "This recording is partial: it was interrupted after %.2f s.", end_s);
    if (profile->dropped_ns)
        table_add_note(table,
                       "Only the last %.1f s were kept. The %.1f s before were dropped, and times "
                       "count from there.",
                       end_s, (double)profile->dropped_ns / NS_PER_S);
    if (profile->lost_event_count || profile->ends_in_gap) {
        table_add_note(table,
                       "%s%" PRIu64
                       " events were lost; what threads did meanwhile counts as unknown time.",
                       profile->ends_in_gap ? "More than " : "", profile->lost_event_count);
    }
    if (profile->recorded_to_ns == 0 && profile->marks->len)
        table_add_note(table,
                       "This recording was paused all the time; `weft ctl resume` ends a pause.");
    if (request->from_ns > 0 && request->from_ns >= profile->recorded_to_ns)
        table_add_note(table, "The recording ends at %.3f s, before the chosen time.", end_s);
    estimates_explain(table, profile);
}

/* `run` lacks its table and account, and may lack its filter. */
static struct result_table *answer(struct run run, const struct study *study, GError **error)
{
    const struct request *request = run.request;
    struct result_table *table = run.table = create_table(request, run.profile);
    add_warnings(table, request, run.profile);
    table->limit =
        run.is_for_text && !request->has_limit ? request->view->text_limit : request->limit;

    bool needs_account = request->view->needs & NEEDS_ACCOUNT;
    run.account = needs_account && !study->lack ? &study->account : NULL;
    if (needs_account && study->lack && run.profile->to_ns > run.profile->from_ns)
        table_add_note(table, "Lost time was not measured: %s.", study->lack->message);
    if (run.account)
        estimates_check_load(table, run.account);

    uint32_t warning_count = table->notes->len;
    struct filter *own_filter =
        run.filter ? NULL : filter_create(run.profile, request->conditions, table);
    run.filter = run.filter ?: own_filter;
    bool is_filled = fill_table(&run, error);
    g_clear_pointer(&own_filter, filter_destroy);
    if (!is_filled) {
        table_destroy(table);
        return NULL;
    }
    if (table->rows->len == 0 && request->conditions->len && table->notes->len == warning_count)
        table_add_note(table, "Nothing in this view matches the filters.");
    return table;
}

struct result_table *query_run(const struct request *request, const struct profile *profile,
                               bool for_text, GError **error)
{
    CLEANUP(study_deinit) struct study study = {profile};
    if (request->view->needs & NEEDS_ACCOUNT)
        study_init(&study, profile);
    return answer((struct run){request, profile, .is_for_text = for_text}, &study, error);
}

void study_init(struct study *study, const struct profile *profile)
{
    *study = (struct study){profile};
    account_init(&study->account, profile, NULL, &study->lack);
}

void study_deinit(struct study *study)
{
    account_deinit(&study->account);
    g_clear_error(&study->lack);
}

static struct result_table *make_labels_distinct(struct result_table *table)
{
    if (!table)
        return NULL;
    table->has_distinct_labels = true;
    for (uint32_t i = 0; i < table->inner_tables->len; i++)
        make_labels_distinct(table->inner_tables->pdata[i]);
    make_labels_distinct(table->hotspots);
    make_labels_distinct(table->waits);
    return table;
}

struct result_table *study_notes(const struct study *study, const struct request *request)
{
    struct result_table *table = create_table(request, study->profile);
    add_warnings(table, request, study->profile);
    filter_destroy(filter_create(study->profile, request->conditions, table));
    return table;
}

struct result_table *study_answer(const struct study *study, const struct request *request,
                                  const struct filter *filter, GError **error)
{
    struct run run = {request, study->profile, filter, .is_for_viewer = true};
    return make_labels_distinct(answer(run, study, error));
}

void view_add_usage(const struct run *run, uint32_t row, const struct usage *usage)
{
    struct result_table *table = run->table;
    table_add_number(table, row, COLUMN_CPU_TIME, usage->state_ns[THREAD_RUNNING]);
    table_add_number(table, row, COLUMN_UNKNOWN, usage->state_ns[THREAD_UNKNOWN]);
    table_add_number(table, row, COLUMN_SAMPLES, usage->sample_count);
    for (size_t state = 0; state < G_N_ELEMENTS(usage->state_ns); state++)
        table_add_number(table, row, COLUMN_LIFETIME, usage->state_ns[state]);
    if (!profile_measures(run->profile, MEASURE_SWITCHES))
        return;
    table_add_number(table, row, COLUMN_READY, usage->state_ns[THREAD_READY]);
    table_add_number(table, row, COLUMN_WAIT, usage->state_ns[THREAD_BLOCKED]);
    table_add_number(table, row, COLUMN_WAIT_COUNT, usage->wait_count);
}

void view_count_once(struct result_table *table, uint32_t row, enum column column,
                     struct pair_map *counted, uint32_t member)
{
    uint64_t cell = (uint64_t)row << 32 | column;
    if (pair_map_get(counted, cell, member))
        return;
    pair_map_set(counted, cell, member, 1);
    table_add_number(table, row, column, 1);
}
