/* For how long each number of CPUs was busy. */
#include "query/views.h"

static bool fill_concurrency(const struct run *run, GError **error G_GNUC_UNUSED)
{
    static const char *const classes[] = {
        [BUSY_IDLE] = "idle", [BUSY_POOR] = "poor", [BUSY_OK] = "ok", [BUSY_IDEAL] = "ideal"};
    const struct account *account = run->account;
    struct result_table *table = run->table;
    if (!account)
        return true;
    uint64_t uncertain_ns = 0;
    for (uint32_t busy = 0; busy <= account->cpus; busy++) {
        const struct busy_level *level = &account->busy_levels[busy];
        uncertain_ns += level->uncertain_ns;
        uint32_t row = table_add_row(table);
        table_set_number(table, row, COLUMN_SECONDS, level->time_ns);
        table_set_number(table, row, COLUMN_OVERSUBSCRIBED, level->oversubscribed_ns);
        table_set_number(table, row, COLUMN_CPUS_BUSY, busy);
        table_set_text(table, row, COLUMN_CLASS, classes[account_busy_class(account, busy)]);
    }
    if (uncertain_ns) {
        uint32_t row = table_add_row(table);
        table_set_number(table, row, COLUMN_SECONDS, uncertain_ns);
        table_set_text(table, row, COLUMN_CLASS, "unknown");
    }
    table_set_shares(table, COLUMN_SHARE, COLUMN_SECONDS, account->elapsed_ns);
    return true;
}

const struct view concurrency_view = {
    .name = "concurrency",
    .help = "for how long each number of CPUs was busy",
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .figures = COLUMN_LIST(COLUMN_SECONDS, COLUMN_SHARE, COLUMN_OVERSUBSCRIBED),
    .details = COLUMN_LIST(COLUMN_CPUS_BUSY, COLUMN_CLASS),
    .text_figures = COLUMN_LIST(COLUMN_CPUS_BUSY, COLUMN_SECONDS, COLUMN_SHARE),
    .text_details = COLUMN_LIST(COLUMN_CLASS, COLUMN_OVERSUBSCRIBED),
    .name_column = COLUMN_CPUS_BUSY,
    .sort = COLUMN_SECONDS,
    .text_sort = COLUMN_CPUS_BUSY,
    .text_limit = UINT32_MAX,
    .fill = fill_concurrency,
};
