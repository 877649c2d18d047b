/* Who calls a function, and whom it calls. */
#include "query/focus.h"

struct neighbour {
    const struct frame *frame; /* any of its own */
    struct focus_cost cost;
};

struct neighbours {
    const struct function *function;
    struct neighbour *callers; /* these two are by function */
    struct neighbour *callees;
};

static void add_neighbour(struct neighbour *all, const struct frame *frame,
                          const struct visit *visit)
{
    all[frame->function->id].frame = frame;
    focus_cost_add(&all[frame->function->id].cost, visit, false);
}

static void find_neighbours(void *context, const struct visit *visit)
{
    const struct neighbours *neighbours = context;
    for (uint32_t depth = 0; depth < visit->frame_count; depth++) {
        if (visit->frames[depth]->function != neighbours->function)
            continue;
        if (depth + 1 < visit->frame_count)
            add_neighbour(neighbours->callers, visit->frames[depth + 1], visit);
        if (depth > 0)
            add_neighbour(neighbours->callees, visit->frames[depth - 1], visit);
    }
}

static int compare_neighbours(const void *first, const void *second)
{
    return focus_compare_totals(&((const struct neighbour *)first)->cost,
                                &((const struct neighbour *)second)->cost);
}

static void add_rows(const struct run *run, const struct section *section, const char *relation,
                     const struct neighbour *all)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct neighbour));
    for (uint32_t id = 0; id < run->profile->code.functions->len; id++) {
        if (all[id].frame)
            g_array_append_val(found, all[id]);
    }
    g_array_sort(found, compare_neighbours);
    for (uint32_t i = 0; i < found->len; i++) {
        const struct neighbour *neighbour = &g_array_index(found, struct neighbour, i);
        uint32_t row = focus_add_row(run, section, &neighbour->cost);
        table_set_text(run->table, row, COLUMN_RELATION, relation);
        table_row(run->table, row)->subject.frame = neighbour->frame;
        key_write(KEY_FUNCTION, &table_row(run->table, row)->subject, run->table, row);
        table_set_function(run->table, row, COLUMN_OF, section->function);
    }
}

static bool fill_callers(const struct run *run, GError **error)
{
    g_autoptr(GPtrArray) sections = focus_choose(run, NULL, "samples", error);
    if (!sections)
        return false;
    uint32_t function_count = run->profile->code.functions->len;
    for (uint32_t i = 0; i < sections->len; i++) {
        const struct section *section = g_ptr_array_index(sections, i);
        g_autofree struct neighbour *callers = g_new0(struct neighbour, function_count);
        g_autofree struct neighbour *callees = g_new0(struct neighbour, function_count);
        focus_visit(run, find_neighbours,
                    &(struct neighbours){section->function, callers, callees});
        add_rows(run, section, "caller", callers);
        add_rows(run, section, "callee", callees);
    }
    return true;
}

const struct view callers_view = {
    .name = "callers",
    .title = "callers and callees",
    .needs = NEEDS_FOCUS,
    .help = "the callers and callees of one function",
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .figures = COLUMN_LIST(COLUMN_TOTAL, COLUMN_WAIT, COLUMN_TOTAL_SHARE),
    .details = COLUMN_LIST(COLUMN_RELATION, COLUMN_FUNCTION, COLUMN_MODULE, COLUMN_OF),
    .text_figures = COLUMN_LIST(COLUMN_RELATION, COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_WAIT),
    .text_details = COLUMN_LIST(COLUMN_FUNCTION, COLUMN_MODULE),
    .spare_columns = COLUMN_LIST(COLUMN_MODULE, COLUMN_TOTAL_SHARE),
    .name_column = COLUMN_FUNCTION,
    .text_limit = UINT32_MAX,
    .fill = fill_callers,
};
