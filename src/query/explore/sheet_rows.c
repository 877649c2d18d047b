#include "query/explore/sheet_rows.h"

/* A tree opens by itself along the paths that have this share of its CPU time. */
#define OPEN_SHARE 0.1

struct entry {
    struct cell cell;
    uint32_t row;
};

struct ordering {
    enum column column;
    bool is_reversed;
};

/* The children of each row, in order; the roots are those of the row after the last. */
struct family {
    uint32_t *first_child;
    uint32_t *next_sibling;
};

static int compare_entries(const void *first_pointer, const void *second_pointer, void *context)
{
    const struct cell *first = &((const struct entry *)first_pointer)->cell;
    const struct cell *second = &((const struct entry *)second_pointer)->cell;
    const struct ordering *ordering = context;
    bool swaps = ordering->is_reversed && first->type != CELL_NULL && second->type != CELL_NULL;
    int order = cell_compare(first, second, ordering->column);
    return swaps ? -order : order;
}

static bool cell_has_text(const struct cell *cell, const char *search)
{
    const char *distinction = cell->type == CELL_FUNCTION ? cell->function->distinction : NULL;
    g_autofree char *label = distinction ? code_distinct_label(cell->function) : NULL;
    return cell_text(cell) && strcasestr(label ?: cell_text(cell), search);
}

static bool has_text(const struct result_table *table, uint32_t row, const char *search)
{
    if (table_row(table, row)->label.type != CELL_NULL)
        return cell_has_text(&table_row(table, row)->label, search);
    for (uint32_t i = 0; i < table->columns.count; i++) {
        if (cell_has_text(table_cell(table, row, table->columns.items[i]), search))
            return true;
    }
    return false;
}

/* The rows that have the text, and in a tree those above them. A parent precedes its children. */
static bool *find_matches(const struct result_table *table, const char *search)
{
    bool *matches = g_new0(bool, table->rows->len + 1);
    for (uint32_t row = table->rows->len; row-- > 0;) {
        matches[row] = matches[row] || has_text(table, row, search);
        if (matches[row] && table_row(table, row)->parent != NO_ROW)
            matches[table_row(table, row)->parent] = true;
    }
    return matches;
}

static GArray *sort_rows(const struct sheet *sheet, const bool *matches, bool is_reversed)
{
    const struct result_table *table = sheet->table;
    GArray *entries = g_array_sized_new(false, false, sizeof(struct entry), table->order->len);
    for (uint32_t position = 0; position < table->order->len; position++) {
        struct entry entry = {.row = table_row_at(table, position)};
        if (matches && !matches[entry.row])
            continue;
        const struct cell *cell =
            sheet->sort.group ? sheet_cell(sheet, entry.row, sheet->sort) : NULL;
        entry.cell = cell ? *cell : entry.cell;
        g_array_append_val(entries, entry);
    }
    const struct column_group *group = sheet->sort.group;
    bool is_sorted = group && group->column == sheet->request.view->sort && !sheet->sort.part;
    if (group && (is_reversed || !is_sorted))
        g_array_sort_with_data(entries, compare_entries,
                               &(struct ordering){group->column, is_reversed});
    return entries;
}

static bool *find_open_rows(const struct result_table *table, const struct arrangement_words *words,
                            bool is_searched)
{
    bool *is_open = g_new(bool, table->rows->len + 1);
    for (uint32_t row = 0; row < table->rows->len; row++) {
        const struct cell *share = table_cell(table, row, COLUMN_TOTAL_SHARE);
        is_open[row] = words->opens_all || is_searched ||
                       (share->type == CELL_SHARE && share->share >= OPEN_SHARE);
    }
    g_auto(GStrv) numbers = g_strsplit(words->toggled ?: "", ",", -1);
    for (char **number = numbers; *number && !words->opens_all; number++) {
        guint64 row = 0;
        if (g_ascii_string_to_unsigned(*number, 10, 0, table->rows->len, &row, NULL))
            is_open[row] = row < table->rows->len && !is_open[row];
    }
    return is_open;
}

static void list_tree(struct sheet *sheet, const struct family *family, const bool *is_open)
{
    uint32_t depth = 0;
    for (uint32_t row = family->first_child[sheet->table->rows->len]; row != NO_ROW;) {
        enum branch branch = family->first_child[row] == NO_ROW ? BRANCH_NONE
                             : is_open[row]                     ? BRANCH_OPEN
                                                                : BRANCH_SHUT;
        struct sheet_row shown = {row, depth, branch};
        g_array_append_val(sheet->rows, shown);
        if (branch == BRANCH_OPEN) {
            row = family->first_child[row];
            depth++;
            continue;
        }
        for (; family->next_sibling[row] == NO_ROW && depth > 0; depth--)
            row = table_row(sheet->table, row)->parent;
        row = family->next_sibling[row];
    }
}

static void arrange_tree(struct sheet *sheet, const GArray *entries, const bool *is_open)
{
    uint32_t count = sheet->table->rows->len;
    g_autofree uint32_t *first_child = g_new(uint32_t, count + 1);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, count + 1);
    for (uint32_t row = 0; row <= count; row++)
        first_child[row] = NO_ROW;
    for (uint32_t i = entries->len; i-- > 0;) {
        uint32_t row = g_array_index(entries, struct entry, i).row;
        uint32_t parent = MIN(table_row(sheet->table, row)->parent, count);
        next_sibling[row] = first_child[parent];
        first_child[parent] = row;
    }
    list_tree(sheet, &(struct family){first_child, next_sibling}, is_open);
}

void sheet_rows_arrange(struct sheet *sheet, const struct arrangement_words *words)
{
    bool is_searched = words->search && *words->search;
    g_autofree bool *matches = is_searched ? find_matches(sheet->table, words->search) : NULL;
    g_autoptr(GArray) entries = sort_rows(sheet, matches, words->is_reversed);
    g_array_set_size(sheet->rows, 0);
    if (sheet->is_tree) {
        g_autofree bool *is_open = find_open_rows(sheet->table, words, is_searched);
        arrange_tree(sheet, entries, is_open);
        return;
    }
    for (uint32_t i = 0; i < entries->len; i++) {
        struct sheet_row shown = {g_array_index(entries, struct entry, i).row};
        g_array_append_val(sheet->rows, shown);
    }
}
