/* The marks and pauses of `weft ctl`. */
#include "query/views.h"

static bool fill_marks(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const GArray *marks = run->profile->marks;
    for (uint32_t i = 0; i < marks->len; i++) {
        const struct mark_record *mark = &g_array_index(marks, struct mark_record, i);
        uint32_t row = table_add_row(run->table);
        table_set_number(run->table, row, COLUMN_INSTANT, mark->time_ns);
        table_set_number(run->table, row, COLUMN_PAUSED, mark->paused_ns);
        table_set_text(run->table, row, COLUMN_MARK, mark->paused_ns ? "[paused]" : mark->name);
    }
    return true;
}

const struct view marks_view = {
    .name = "marks",
    .help = "the marks and pauses of `weft ctl`, in order",
    .figures = COLUMN_LIST(COLUMN_INSTANT, COLUMN_PAUSED),
    .details = COLUMN_LIST(COLUMN_MARK),
    .text_figures = COLUMN_LIST(COLUMN_INSTANT, COLUMN_PAUSED),
    .text_details = COLUMN_LIST(COLUMN_MARK),
    .name_column = COLUMN_MARK,
    .text_limit = UINT32_MAX,
    .fill = fill_marks,
};
