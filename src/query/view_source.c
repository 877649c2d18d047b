/* Every line of a function, with its cost beside its text. A line's total includes what it calls,
 * inlined or not. */
#include "query/focus.h"
#include "query/source_file.h"

struct line_cost {
    const char *file;
    uint32_t line;
    struct focus_cost cost;
};

struct lines {
    const struct function *function;
    GArray *costs;
    struct pair_map indexes; /* of file and line: an index into `costs`, plus one */
};

static void weigh_lines(void *context, const struct visit *visit)
{
    struct lines *lines = context;
    for (uint32_t depth = 0; depth < visit->frame_count; depth++) {
        const struct frame *frame = visit->frames[depth];
        if (frame->function != lines->function)
            continue;
        struct line_cost line = {frame->line ? frame->file : "", *frame->file ? frame->line : 0};
        uint64_t file_key = line.line ? (uintptr_t)line.file : 0;
        uint64_t index = pair_map_get(&lines->indexes, file_key, line.line);
        if (!index) {
            g_array_append_val(lines->costs, line);
            index = lines->costs->len;
            pair_map_set(&lines->indexes, file_key, line.line, index);
        }
        focus_cost_add(&g_array_index(lines->costs, struct line_cost, index - 1).cost, visit,
                       depth == 0);
    }
}

/* The function's own file comes first, and code without a line last. */
static int compare_lines(const void *first_item, const void *second_item, void *home)
{
    const struct line_cost *first = first_item;
    const struct line_cost *second = second_item;
    if (!first->line || !second->line)
        return !first->line - !second->line;
    if (first->file == second->file)
        return (first->line > second->line) - (first->line < second->line);
    if (first->file == home || second->file == home)
        return first->file == home ? -1 : 1;
    return strcmp(first->file, second->file);
}

static void add_line(const struct run *run, const struct section *section,
                     const struct line_cost *line, const GPtrArray *texts)
{
    uint32_t row = focus_add_row(run, section, &line->cost);
    table_set_function(run->table, row, COLUMN_FUNCTION, section->function);
    table_set_source(run->table, row, COLUMN_FILE, line->file, line->line);
    if (texts && line->line >= 1 && line->line <= texts->len) {
        struct cell text = {CELL_TEXT, .text = g_ptr_array_index(texts, line->line - 1)};
        table_set(run->table, row, COLUMN_TEXT, text);
    }
}

/* `costs` are those of one file, in order. The lines of the function's body come between them. */
static void add_file(const struct run *run, const struct section *whole,
                     const struct line_cost *costs, uint32_t count)
{
    const struct function *function = whole->function;
    const char *file = costs[0].file;
    struct section *section = table_own(run->table, g_memdup2(whole, sizeof *whole));
    section->file = file;
    g_autoptr(GPtrArray) texts = source_file_read(run, file);

    uint32_t next = 1;
    uint32_t last = 0;
    if (texts) {
        bool is_home = file == function->file && function->line;
        next = is_home ? function->line : costs[0].line;
        last = is_home ? source_file_block_end(texts, next) : 0;
        last = MIN(MAX(last, costs[count - 1].line), texts->len);
    }
    for (uint32_t i = 0; i < count || next <= last;) {
        if (i < count && (costs[i].line <= next || next > last)) {
            next += costs[i].line == next;
            add_line(run, section, &costs[i++], texts);
        } else {
            add_line(run, section, &(struct line_cost){file, next++}, texts);
        }
    }
}

static void add_function(const struct run *run, const struct section *section)
{
    g_autoptr(GArray) costs = g_array_new(false, false, sizeof(struct line_cost));
    struct lines lines = {section->function, costs};
    focus_visit(run, weigh_lines, &lines);
    pair_map_deinit(&lines.indexes);
    g_array_sort_with_data(costs, compare_lines, (void *)section->function->file);

    const struct line_cost *all = (const struct line_cost *)costs->data;
    uint32_t begin = 0;
    while (begin < costs->len && all[begin].line) {
        uint32_t end = begin + 1;
        while (end < costs->len && all[end].line && all[end].file == all[begin].file)
            end++;
        add_file(run, section, all + begin, end - begin);
        begin = end;
    }
    if (begin == 0) {
        table_add_note(run->table,
                       "%s has no line information. Build it with -g or install its debug "
                       "package, and record again%s.",
                       section->function->label,
                       run->is_for_viewer ? "" : "; the asm view needs neither");
    } else if (begin < costs->len && all[begin].cost.total_ns) {
        /* Compilers give no line to code that they merged from several. */
        add_line(run, table_row(run->table, run->table->rows->len - 1)->section, &all[begin], NULL);
    }
}

static bool has_source(const struct run *run, const struct frame *frame)
{
    bool is_at_hand = g_hash_table_contains(run->profile->listings.sources, frame->file);
    return frame->line && (frame->function->origin > ORIGIN_SYSTEM || is_at_hand);
}

static bool fill_source(const struct run *run, GError **error)
{
    g_autoptr(GPtrArray) sections = focus_choose(run, has_source, "source lines", error);
    for (uint32_t i = 0; sections && i < sections->len; i++)
        add_function(run, g_ptr_array_index(sections, i));
    return sections != NULL;
}

const struct view source_view = {
    .name = "source",
    .help = "each line of that function, with its cost",
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .needs = NEEDS_LISTINGS | NEEDS_FOCUS,
    .figures = COLUMN_LIST(COLUMN_SELF, COLUMN_TOTAL, COLUMN_WAIT, COLUMN_TOTAL_SHARE),
    .details = COLUMN_LIST(COLUMN_FUNCTION, COLUMN_FILE, COLUMN_LINE, COLUMN_TEXT),
    .text_figures = COLUMN_LIST(COLUMN_SELF, COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_WAIT),
    .text_details = COLUMN_LIST(COLUMN_LINE, COLUMN_TEXT),
    .spare_columns = COLUMN_LIST(COLUMN_TOTAL_SHARE),
    .text_limit = UINT32_MAX,
    .fill = fill_source,
};
