/* Core time, by what it is charged to. */
#include "query/views.h"

static bool fill_causes(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct account *account = run->account;
    if (!account)
        return true;
    for (enum cause cause = 0; cause < CAUSE_LIMIT; cause++) {
        if (cause == CAUSE_DEADLOCK ||
            (run->is_for_text && cause != CAUSE_EFFECTIVE && account->core_ns[cause] < 1))
            continue;
        uint32_t row = table_add_row(run->table);
        table_set_text(run->table, row, COLUMN_CAUSE, cause_infos[cause].name);
        table_set_number(run->table, row, COLUMN_SECONDS, (uint64_t)account->core_ns[cause]);
    }
    table_set_shares(run->table, COLUMN_SHARE, COLUMN_SECONDS, account->cpus * account->elapsed_ns);
    return true;
}

const struct view causes_view = {
    .name = "causes",
    .help = "CPUs times elapsed time, by what it went to",
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .figures = COLUMN_LIST(COLUMN_SECONDS, COLUMN_SHARE),
    .details = COLUMN_LIST(COLUMN_CAUSE),
    .text_figures = COLUMN_LIST(COLUMN_SECONDS, COLUMN_SHARE),
    .text_details = COLUMN_LIST(COLUMN_CAUSE),
    .name_column = COLUMN_CAUSE,
    .sort = COLUMN_SECONDS,
    .text_limit = UINT32_MAX,
    .fill = fill_causes,
};
