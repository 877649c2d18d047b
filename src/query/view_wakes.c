/* Who woke whom, from waiting on what. */
#include "analysis/wait_list.h"
#include "base/error.h"
#include "query/views.h"

struct census {
    const struct run *run;
    enum key key;
    bool *keeps; /* by wait */
    struct pair_map pairs;
    struct pair_map rows;
};

static void name_waker(const struct census *census, uint32_t row, const struct wait *wait,
                       const struct usage *waker)
{
    struct result_table *table = census->run->table;
    if (!waker->thread) {
        table_set_text(table, row, COLUMN_FROM_THREAD,
                       wait->flags & EVENT_BY_INTERRUPT ? "[interrupt]" : "[outsider]");
        return;
    }
    table_set_text(table, row, COLUMN_FROM_THREAD,
                   table_own(table, key_label(census->key, &(struct subject){.usage = waker})));
    if (census->key == KEY_THREAD)
        table_set_number(table, row, COLUMN_FROM_TID, waker->thread->tid);
}

static void count_wake(void *context, uint32_t index, uint32_t waker_id, uint64_t wait_ns)
{
    struct census *census = context;
    if (!census->keeps[index])
        return;
    const struct profile *profile = census->run->profile;
    struct result_table *table = census->run->table;
    const struct wait *wait = profile_wait(profile, index);
    struct subject woken = {.usage = profile_usage(profile, wait->usage), .wait = wait};
    struct usage waker = {.thread = profile_thread(profile, waker_id)};
    uint64_t from = waker_id ? key_identity(census->key, &(struct subject){.usage = &waker})
                             : UINT64_MAX - (wait->flags & EVENT_BY_INTERRUPT);
    uint32_t pair = pair_map_number(&census->pairs, from, key_identity(census->key, &woken));
    uint32_t row = pair_map_number(&census->rows, pair, wait->object->id) - 1;
    if (row == table->rows->len) {
        table_add_row(table);
        name_waker(census, row, wait, &waker);
        table_set_text(table, row, COLUMN_TO_THREAD,
                       table_own(table, key_label(census->key, &woken)));
        key_write(census->key, &woken, table, row);
        key_write(KEY_OBJECT, &woken, table, row);
    }
    table_add_number(table, row, COLUMN_COUNT, 1);
    table_add_number(table, row, COLUMN_WAIT, wait_ns);
}

static bool check_keys(const struct key_set *keys, GError **error)
{
    return (keys->count == 1 && !key_set_has_place(keys)) ||
           error_set_usage(error, "wakes are grouped by one of thread, pool and process");
}

static bool fill_wakes(const struct run *run, GError **error)
{
    const struct profile *profile = run->profile;
    if (!profile_measures(profile, MEASURE_WAKES))
        table_add_note(run->table, "Wakes were not measured in this recording.");

    g_autofree bool *keeps = g_new(bool, profile->waits->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        keeps[i] = wait_waker_sort(wait) && filter_keeps_wait(run->filter, wait);
    }
    struct census census = {run, run->request->keys.items[0], keeps};
    bool is_read = wait_list_visit(profile, count_wake, &census, error);
    pair_map_deinit(&census.pairs);
    pair_map_deinit(&census.rows);
    return is_read;
}

const struct view wakes_view = {
    .name = "wakes",
    .help = "how often one thread woke another, and from waiting on what",
    .default_keys = "thread",
    .group_domains = DOMAIN_THREAD,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD | DOMAIN_WAIT,
    .needs = NEEDS_STEPS,
    .shows_keys_itself = true,
    .figures = COLUMN_LIST(COLUMN_COUNT, COLUMN_WAIT, COLUMN_FROM_THREAD, COLUMN_FROM_TID,
                           COLUMN_TO_THREAD),
    .details = COLUMN_LIST(COLUMN_KIND, COLUMN_OBJECT),
    .text_figures = COLUMN_LIST(COLUMN_COUNT, COLUMN_WAIT),
    .text_details = COLUMN_LIST(COLUMN_FROM_THREAD, COLUMN_TO_THREAD, COLUMN_KIND, COLUMN_OBJECT),
    .spare_columns = COLUMN_LIST(COLUMN_KIND),
    .name_column = COLUMN_FROM_THREAD,
    .sort = COLUMN_COUNT,
    .text_limit = 25,
    .check_keys = check_keys,
    .fill = fill_wakes,
};
