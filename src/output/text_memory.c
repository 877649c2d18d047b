#include "output/text_memory.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/names.h"
#include "output/figures.h"
#include "output/text_table.h"

enum {
    ACCESSES_SHOWN = 6,
    INDENT = 2,
};

static const char *describe_verdict(const char *verdict)
{
    static const char *const phrases[][2] = {{"false", "false sharing"},
                                             {"true", "true sharing"},
                                             {"lock", "a contended lock's line"},
                                             {"misses", "cache misses"}};
    for (size_t i = 0; verdict && i < G_N_ELEMENTS(phrases); i++) {
        if (strcmp(verdict, phrases[i][0]) == 0)
            return phrases[i][1];
    }
    return NULL;
}

static void print_heading(const struct result_table *table, uint32_t row,
                          const struct screen *screen)
{
    const char *verdict = describe_verdict(cell_text(table_cell(table, row, COLUMN_VERDICT)));
    enum column figure = table->columns.items[0];
    g_autofree char *time = figure_time(screen, table_number(table, row, figure));
    g_autofree char *threads =
        text_counted(table_number(table, row, COLUMN_THREADS), "thread", NULL);
    g_autofree char *heading = g_strdup_printf(
        "%s: %s%sup to %s%s %s, %s", cell_text(table_cell(table, row, COLUMN_OBJECT)),
        verdict ?: "", verdict ? ", " : "", text_table_mark(table, figure), time,
        figure == COLUMN_LOST ? "lost" : "stalled", threads);
    screen_paragraph(screen, STYLE_BOLD, heading);
}

static void print_indented(const struct screen *screen, enum style style, const char *text)
{
    struct line line = {screen};
    if (!text || !*text)
        return;
    line_pad(&line, INDENT);
    line_put_wrapped(&line, style, text);
}

static void print_origin(const struct result_table *table, uint32_t row,
                         const struct screen *screen)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *span = g_format_size(table_number(table, row, COLUMN_SPAN));
    if (table_number(table, row, COLUMN_ADDRESS))
        g_string_append_printf(text, ", the cache line at 0x%" PRIx64,
                               table_number(table, row, COLUMN_ADDRESS));
    else if (table_number(table, row, COLUMN_SPAN))
        g_string_append_printf(text, ", spread over %s", span);
    const char *mapped = cell_text(table_cell(table, row, COLUMN_MAPPED_FILE));
    if (mapped)
        g_string_append_printf(text, ", shared through %s", mapped);
    const struct cell *maker = table_cell(table, row, COLUMN_ALLOCATION_FUNCTION);
    if (maker->type == CELL_FUNCTION)
        g_string_append_printf(text, ", allocated in %s", maker->function->plain);
    if (table_number(table, row, COLUMN_ALLOCATION_LINE))
        g_string_append_printf(
            text, " (%s:%" PRIu64 ")",
            name_of_file(cell_text(table_cell(table, row, COLUMN_ALLOCATION_FILE))),
            table_number(table, row, COLUMN_ALLOCATION_LINE));
    print_indented(screen, STYLE_DIM, text->str + MIN(text->len, strlen(", ")));
}

static void print_accesses(const struct result_table *accesses, const struct screen *screen)
{
    struct result_table shown = *accesses;
    shown.limit = ACCESSES_SHOWN;
    shown.text_columns.count = 0;
    column_set_add(&shown.text_columns,
                   COLUMN_LIST(COLUMN_STALL, COLUMN_OFFSET, COLUMN_SIZE, COLUMN_WRITE, COLUMN_FIELD,
                               COLUMN_FUNCTION, COLUMN_FILE, COLUMN_LINE, COLUMN_TID));
    shown.spare_columns = COLUMN_LIST(COLUMN_SIZE, COLUMN_FUNCTION, COLUMN_TID);
    uint32_t left_out = text_table_print(&shown, screen);
    g_autofree char *rest = text_counted(left_out, "more access", "more accesses");
    g_autofree char *text = g_strdup_printf("%s; --format json has every one.", rest);
    print_indented(screen, STYLE_DIM, left_out ? text : NULL);
}

uint32_t text_memory_print(const struct result_table *table, const struct screen *screen)
{
    for (uint32_t position = 0; position < table_shown_count(table) && !ferror(screen->stream);
         position++) {
        uint32_t row = table_row_at(table, position);
        fputs(position ? "\n" : "", screen->stream);
        print_heading(table, row, screen);
        print_origin(table, row, screen);
        print_accesses(table_cell(table, row, COLUMN_ACCESSES)->table, screen);
        print_indented(screen, STYLE_PLAIN, cell_text(table_cell(table, row, COLUMN_ADVICE)));
    }
    uint32_t left_out = table->rows->len - table_shown_count(table);
    fputs(left_out ? "\n" : "", screen->stream);
    return left_out;
}
