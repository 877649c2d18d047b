/* What holds the program back, each with the places in the code that bear it out. */
#include "analysis/verdict.h"
#include "base/text.h"
#include "query/views.h"

/* Below this a gain is within what a replay can tell. */
#define LEAST_SPEEDUP 1.02

static void set_own_text(struct result_table *table, uint32_t row, enum column column,
                         const char *text)
{
    table_set_text(table, row, column, table_own(table, g_strdup(text)));
}

static void set_frame(struct result_table *table, uint32_t row, const struct frame *frame)
{
    if (frame)
        key_write(KEY_LINE, &(struct subject){.frame = frame}, table, row);
}

static struct result_table *list_evidence(const struct run *run, const struct finding *finding)
{
    struct column_set columns = {0};
    column_set_add(&columns, COLUMN_LIST(COLUMN_ROLE, COLUMN_FUNCTION, COLUMN_FILE, COLUMN_LINE,
                                         COLUMN_REMARK));
    struct result_table *table = table_create("evidence", &columns);
    table->code = run->table->code;
    for (uint32_t i = 0; i < finding->evidence->len; i++) {
        const struct evidence *evidence = &g_array_index(finding->evidence, struct evidence, i);
        uint32_t row = table_add_row(table);
        table_set_text(table, row, COLUMN_ROLE, evidence->role);
        set_frame(table, row, evidence->frame);
        set_own_text(table, row, COLUMN_REMARK, evidence->remark);
    }
    return table;
}

static char *describe_gain(const struct finding *finding)
{
    const char *assumption = cause_infos[finding->cause].assumption;
    if (finding->speedup < LEAST_SPEEDUP)
        return g_strdup_printf("%s: no faster, but cheaper.", assumption);
    g_autofree char *ratio = text_ratio(finding->speedup);
    return g_strdup_printf("%s: %s %sx faster.", assumption,
                           cause_is_stall(finding->cause) ? "up to"
                           : finding->speedup_is_floor    ? "at least"
                                                          : "about",
                           ratio);
}

static void add_finding(const struct run *run, const struct finding *finding)
{
    struct result_table *table = run->table;
    uint32_t row = table_add_row(table);
    table_set_text(table, row, COLUMN_KIND, cause_infos[finding->cause].name);
    set_own_text(table, row, COLUMN_TITLE, finding->title);
    set_own_text(table, row, COLUMN_ADVICE, finding->advice);
    table_set_text(table, row, COLUMN_OBJECT, finding->object);
    set_frame(table, row, finding->frame);
    table_set_number(table, row, COLUMN_LOST, (uint64_t)finding->lost_ns);
    if (finding->speedup > 0) {
        table_set(table, row, COLUMN_SPEEDUP, (struct cell){CELL_SHARE, .share = finding->speedup});
        table_set_text(table, row, COLUMN_ASSUMPTION, cause_infos[finding->cause].assumption);
        table_set_text(table, row, COLUMN_GAIN, table_own(table, describe_gain(finding)));
    }
    table_set_number(table, row, COLUMN_IS_FLOOR,
                     finding->speedup > 0 && finding->speedup_is_floor);
    table_set_number(table, row, COLUMN_IS_CEILING, cause_is_stall(finding->cause));
    table_set_table(table, row, COLUMN_EVIDENCE, list_evidence(run, finding));
}

static bool fill_findings(const struct run *run, GError **error G_GNUC_UNUSED)
{
    if (!run->account)
        return true;
    g_autoptr(GPtrArray) findings = verdict_find(run->account);
    for (uint32_t i = 0; i < findings->len; i++)
        add_finding(run, findings->pdata[i]);
    if (findings->len == 0)
        table_add_note(run->table, "No cause takes a tenth of the core time.");
    return true;
}

const struct view findings_view = {
    .name = "findings",
    .help = "what holds the program back, and what a fix would win",
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .figures = COLUMN_LIST(COLUMN_KIND, COLUMN_TITLE, COLUMN_ADVICE, COLUMN_OBJECT, COLUMN_FUNCTION,
                           COLUMN_MODULE, COLUMN_FILE, COLUMN_LINE, COLUMN_LOST, COLUMN_SPEEDUP,
                           COLUMN_IS_FLOOR, COLUMN_IS_CEILING),
    .details = COLUMN_LIST(COLUMN_ASSUMPTION, COLUMN_GAIN, COLUMN_EVIDENCE),
    .text_details = COLUMN_LIST(COLUMN_TITLE),
    .name_column = COLUMN_TITLE,
    .text_limit = UINT32_MAX,
    .fill = fill_findings,
};
