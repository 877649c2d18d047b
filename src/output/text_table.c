#include "output/text_table.h"

#include "model/names.h"
#include "output/cells.h"
#include "output/figures.h"
#include "query/keys.h"

#define GAP_WIDTH 2
#define BAR_WIDTH 8
/* Names are squeezed to the first of these before spare columns go, and to the second after. */
#define EASY_NAME_WIDTH 18
#define LEAST_NAME_WIDTH 6
/* Code, and a tree's names with their guides, need more room to be read. */
#define EASY_CODE_WIDTH 44
/* A stack on one line needs about four frames to differ from its neighbours. */
#define EASY_STACK_WIDTH 64
/* A narrower screen has no room for bars. */
#define BAR_SCREEN_WIDTH 90

struct layout {
    const struct result_table *table;
    const struct screen *screen;
    GArray *entries;
    bool is_tree;
    bool is_listing; /* of one function's insides, where most rows cost nothing */
    struct column_set shown;
    uint32_t widths[COLUMN_LIMIT];
};

static const struct entry *entry_at(const struct layout *layout, uint32_t index)
{
    return &g_array_index(layout->entries, struct entry, index);
}

static bool is_elastic(enum column column)
{
    return column_infos[column].unit >= UNIT_TEXT;
}

/* A line's number is shown with its file. */
static bool is_drawn(const struct layout *layout, enum column column)
{
    return column_infos[column - 1].unit != UNIT_FILE ||
           !column_set_has(&layout->shown, column - 1);
}

static uint32_t bar_width(const struct layout *layout, enum column column)
{
    bool has_bar = column == COLUMN_SELF_SHARE || column == COLUMN_SHARE ||
                   (column == COLUMN_TOTAL_SHARE && !layout->is_tree && !layout->is_listing);
    return has_bar && layout->screen->width >= BAR_SCREEN_WIDTH ? BAR_WIDTH + 1 : 0;
}

static char *format_tree_label(const struct layout *layout, const struct entry *entry,
                               uint32_t width)
{
    const struct screen *screen = layout->screen;
    const struct cell *label = &table_row(layout->table, entry->row)->label;
    g_autofree char *repeats =
        entry->repeats > 1
            ? g_strdup_printf(" %s%u", screen_glyph(screen, "×", "x"), entry->repeats)
            : g_strdup("");
    width -= MIN(width, text_width(entry->indent) + text_width(repeats));
    g_autofree char *name = NULL;
    if (label->type == CELL_FUNCTION) {
        name = cell_format_plain(screen, label->function, width);
    } else {
        g_autofree char *text = screen_text(screen, label->text);
        name = screen_cut(screen, text, width, CUT_MIDDLE);
    }
    return g_strconcat(name, repeats, NULL);
}

static bool is_zero(const struct cell *cell)
{
    return (cell->type == CELL_NUMBER && cell->number == 0) ||
           (cell->type == CELL_SHARE && cell->share == 0);
}

static char *format_entry(const struct layout *layout, const struct entry *entry,
                          enum column column, uint32_t width)
{
    if (layout->is_tree && column == COLUMN_STACK)
        return format_tree_label(layout, entry, width);
    if (layout->is_tree && column == COLUMN_SELF)
        return entry->self_ns ? figure_time(layout->screen, entry->self_ns) : g_strdup("");
    bool hides_zero = layout->is_tree || layout->is_listing || column == COLUMN_OPEN_COUNT ||
                      column == COLUMN_SPIN || column == COLUMN_OVERSUBSCRIBED;
    if (hides_zero && column_infos[column].unit <= UNIT_SHARE &&
        is_zero(table_cell(layout->table, entry->row, column)))
        return g_strdup("");
    return cell_format(layout->screen, layout->table, &layout->shown, entry->row, column, width);
}

static uint32_t indent_width(const struct layout *layout, const struct entry *entry,
                             enum column column)
{
    return layout->is_tree && column == COLUMN_STACK ? text_width(entry->indent) : 0;
}

static char *heading_of(const struct layout *layout, enum column column)
{
    return g_strconcat(text_table_mark(layout->table, column), column_infos[column].heading, NULL);
}

/* How wide the column is when its cells are shortened to `limit`. */
static uint32_t measure(const struct layout *layout, enum column column, uint32_t limit)
{
    g_autofree char *heading = heading_of(layout, column);
    uint32_t width = text_width(heading);
    for (uint32_t i = 0; i < layout->entries->len; i++) {
        g_autofree char *text = format_entry(layout, entry_at(layout, i), column, limit);
        width = MAX(width, indent_width(layout, entry_at(layout, i), column) + text_width(text));
    }
    return is_elastic(column) ? MIN(width, limit) : width;
}

static bool says_nothing(const struct layout *layout, enum column column)
{
    const struct result_table *table = layout->table;
    if (key_is_whole_file(table, column))
        return false;
    /* A stack ends in the row's function. */
    if (column == COLUMN_FUNCTION && column_set_has(&layout->shown, COLUMN_STACK))
        return true;
    bool hides_same_total =
        layout->is_listing || (table->slots[COLUMN_SELF_SHARE] && !table->slots[COLUMN_FUNCTION]);
    bool hides_zero = column == COLUMN_UNKNOWN || column == COLUMN_OPEN_COUNT ||
                      column == COLUMN_SPIN || column == COLUMN_OVERSUBSCRIBED ||
                      (column == COLUMN_WAIT && column != table->sort_column &&
                       (layout->is_tree || table_row(table, 0)->section));
    for (uint32_t i = 0; i < layout->entries->len; i++) {
        uint32_t row = entry_at(layout, i)->row;
        const struct cell *cell = table_cell(table, row, column);
        bool is_plain = cell->type == CELL_NULL || (hides_zero && is_zero(cell)) ||
                        (column == COLUMN_THREADS && cell->number == 1) ||
                        (column == COLUMN_PID && !column_set_has(&layout->shown, COLUMN_PROCESS) &&
                         cell->number == table_number(table, entry_at(layout, 0)->row, column)) ||
                        (column == COLUMN_TOTAL && hides_same_total &&
                         cell->number == table_number(table, row, COLUMN_SELF));
        if (!is_plain)
            return false;
    }
    return true;
}

static void hide(struct layout *layout, enum column column)
{
    struct column_set kept = {0};
    for (uint32_t i = 0; i < layout->shown.count; i++) {
        enum column other = layout->shown.items[i];
        bool is_its_line = column_infos[column].unit == UNIT_FILE && other == column + 1;
        if (other != column && !is_its_line)
            kept.items[kept.count++] = other;
    }
    layout->shown = kept;
}

static uint32_t total_width(const struct layout *layout)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < layout->shown.count; i++) {
        enum column column = layout->shown.items[i];
        if (is_drawn(layout, column))
            total += GAP_WIDTH + layout->widths[column] + bar_width(layout, column);
    }
    return total;
}

/* The function or object of a row is its point, so it keeps twice as much as other names. */
static uint32_t limit_of(const struct layout *layout, enum column column, uint32_t name_width)
{
    enum unit unit = column_infos[column].unit;
    if (unit == UNIT_STACK && !layout->is_tree)
        return name_width * EASY_STACK_WIDTH / EASY_NAME_WIDTH;
    if (unit == UNIT_CODE || unit == UNIT_STACK)
        return name_width * EASY_CODE_WIDTH / EASY_NAME_WIDTH;
    return column == COLUMN_FUNCTION || column == COLUMN_OBJECT ? name_width * 2 : name_width;
}

/* Shortens the names to `name_width`, and returns whether the table then fits. */
static bool try_width(struct layout *layout, uint32_t name_width)
{
    for (uint32_t i = 0; i < layout->shown.count; i++) {
        enum column column = layout->shown.items[i];
        if (is_elastic(column))
            layout->widths[column] = measure(layout, column, limit_of(layout, column, name_width));
    }
    return total_width(layout) <= layout->screen->width;
}

static void fit_columns(struct layout *layout)
{
    const struct result_table *table = layout->table;
    for (uint32_t i = 0; i < table->text_columns.count; i++) {
        enum column column = table->text_columns.items[i];
        if (!table->has_chosen_columns && says_nothing(layout, column))
            hide(layout, column);
        else if (!is_elastic(column))
            layout->widths[column] = measure(layout, column, ANY_WIDTH);
    }
    const enum column *spare = table->spare_columns;
    for (; spare && *spare && !try_width(layout, EASY_NAME_WIDTH); spare++) {
        if (*spare != table->sort_column)
            hide(layout, *spare);
    }

    uint32_t fitting = LEAST_NAME_WIDTH;
    uint32_t too_wide = layout->screen->width + 1;
    while (fitting + 1 < too_wide) {
        uint32_t middle = (fitting + too_wide) / 2;
        if (try_width(layout, middle))
            fitting = middle;
        else
            too_wide = middle;
    }
    try_width(layout, fitting);
}

static void put_aligned(struct line *line, const struct layout *layout, enum column column,
                        enum style style, const char *text, uint32_t used)
{
    uint32_t spaces = layout->widths[column] - MIN(layout->widths[column], used + text_width(text));
    line_pad(line, is_elastic(column) ? 0 : spaces);
    line_put(line, style, text);
    line_pad(line, is_elastic(column) ? spaces : 0);
}

static void print_headings(const struct layout *layout)
{
    struct line line = {layout->screen};
    for (uint32_t i = 0; i < layout->shown.count; i++) {
        enum column column = layout->shown.items[i];
        if (!is_drawn(layout, column))
            continue;
        g_autofree char *whole = heading_of(layout, column);
        g_autofree char *heading =
            screen_cut(layout->screen, whole, layout->widths[column], CUT_END);
        line_pad(&line, GAP_WIDTH);
        put_aligned(&line, layout, column, STYLE_DIM, heading, 0);
        line_pad(&line, bar_width(layout, column));
    }
    line_end(&line);
}

static enum style style_of(const struct layout *layout, uint32_t row, enum column column)
{
    /* A tenth of a function's time is worth the eye's attention. */
    const double hot_share = 0.1;
    const struct cell *share = table_cell(layout->table, row, COLUMN_TOTAL_SHARE);
    if (layout->is_listing && share->type == CELL_SHARE && share->share >= hot_share)
        return STYLE_BOLD;
    bool is_aside = column == COLUMN_MODULE || column == COLUMN_ADDRESS ||
                    (layout->is_listing && (column == COLUMN_LINE || column == COLUMN_FILE));
    return is_aside ? STYLE_DIM : STYLE_PLAIN;
}

static void print_entry(const struct layout *layout, const struct entry *entry)
{
    struct line line = {layout->screen};
    for (uint32_t i = 0; i < layout->shown.count; i++) {
        enum column column = layout->shown.items[i];
        if (!is_drawn(layout, column))
            continue;
        line_pad(&line, GAP_WIDTH);
        uint32_t indent = indent_width(layout, entry, column);
        if (indent)
            line_put(&line, STYLE_DIM, entry->indent);
        g_autofree char *text = format_entry(layout, entry, column, layout->widths[column]);
        put_aligned(&line, layout, column, style_of(layout, entry->row, column), text, indent);
        if (bar_width(layout, column)) {
            const struct cell *cell = table_cell(layout->table, entry->row, column);
            g_autofree char *bar = figure_bar(layout->screen, cell->share, BAR_WIDTH);
            line_pad(&line, 1);
            line_put(&line, STYLE_ACCENT, bar);
            line_pad(&line, BAR_WIDTH - text_width(bar));
        }
    }
    line_end(&line);
}

static void print_section(const struct screen *screen, const struct section *section)
{
    struct line line = {screen};
    g_autofree char *name = cell_format_function(screen, section->function, screen->width);
    line_put(&line, STYLE_BOLD, name);
    line_end(&line);

    g_autofree char *total = figure_time(screen, section->total_ns);
    g_autofree char *self = figure_time(screen, section->self_ns);
    g_autofree char *costs = g_strdup_printf("%s total, %s self, in ", total, self);
    g_autofree char *place =
        screen_text(screen, *section->file ? section->file : section->function->module->name);
    line_put(&line, STYLE_PLAIN, costs);
    g_autofree char *fitting =
        screen_cut(screen, place, screen->width - MIN(line.width, screen->width), CUT_START);
    line_put(&line, STYLE_PLAIN, fitting);
    line_end(&line);
    line_end(&line);
}

static GArray *flat_entries(const struct result_table *table)
{
    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    for (uint32_t position = 0; position < table_shown_count(table); position++) {
        struct entry entry = {.row = table_row_at(table, position), .repeats = 1};
        g_array_append_val(entries, entry);
    }
    return entries;
}

uint32_t text_table_print(const struct result_table *table, const struct screen *screen)
{
    if (table_shown_count(table) == 0)
        return table->rows->len;
    bool is_tree = table_cell(table, 0, COLUMN_STACK)->type == CELL_PATH &&
                   column_set_has(&table->text_columns, COLUMN_STACK);
    g_autoptr(GArray) entries =
        is_tree ? text_tree_entries(table, screen, screen->width * 2 / 5 - 6) : flat_entries(table);
    struct layout layout = {
        .table = table,
        .screen = screen,
        .entries = entries,
        .is_tree = is_tree,
        .is_listing = table->slots[COLUMN_TEXT] || table->slots[COLUMN_INSTRUCTION],
        .shown = table->text_columns,
    };
    fit_columns(&layout);

    uint32_t left_out = table->rows->len;
    const struct section *last_section = NULL;
    for (uint32_t i = 0; i < entries->len && !ferror(screen->stream); i++) {
        const struct entry *entry = entry_at(&layout, i);
        const struct section *section = table_row(table, entry->row)->section;
        if (section != last_section) {
            fputs(i ? "\n" : "", screen->stream);
            print_section(screen, section);
        }
        if (section != last_section || i == 0)
            print_headings(&layout);
        last_section = section;
        print_entry(&layout, entry);
        left_out -= entry->repeats;
    }
    return left_out;
}
