#include "output/cells.h"

#include <inttypes.h>

#include "model/names.h"
#include "output/figures.h"

#define TAB_WIDTH 4

static char *fit(const struct screen *screen, const char *bytes, uint32_t width, enum cut cut)
{
    g_autofree char *text = screen_text(screen, bytes);
    return screen_cut(screen, text, width, cut);
}

/* NULL if it does not fit. */
static char *try_whole(const struct screen *screen, const char *bytes, uint32_t width)
{
    g_autofree char *text = screen_text(screen, bytes);
    return text_width(text) <= width ? g_steal_pointer(&text) : NULL;
}

char *cell_format_function(const struct screen *screen, const struct function *function,
                           uint32_t width)
{
    char *text = try_whole(screen, function->label, width);
    if (!text && !function->has_symbol) {
        g_autofree char *with_caller =
            g_strconcat(function->plain, function->label + strlen(function->name), NULL);
        text = try_whole(screen, with_caller, width);
    }
    const char *name = function->plain;
    for (; !text && name_without_scope(name); name = name_without_scope(name))
        text = try_whole(screen, name, width);
    return text ? text : fit(screen, name, width, CUT_MIDDLE);
}

static char *format_code(const struct screen *screen, const char *code, uint32_t width)
{
    g_autoptr(GString) expanded = g_string_new(NULL);
    g_auto(GStrv) pieces = g_strsplit(code, "\t", -1);
    uint32_t used = 0;
    for (char **piece = pieces; *piece; piece++) {
        g_autofree char *text = screen_text(screen, *piece);
        used += text_width(text);
        uint32_t spaces = piece[1] ? TAB_WIDTH - used % TAB_WIDTH : 0;
        used += spaces;
        g_string_append_printf(expanded, "%s%*s", text, (int)spaces, "");
    }
    return screen_cut(screen, g_strchomp(expanded->str), width, CUT_END);
}

static char *format_file(const struct screen *screen, const char *path, uint64_t line,
                         uint32_t width)
{
    g_autofree char *text =
        line ? g_strdup_printf("%s:%" PRIu64, name_of_file(path), line) : g_strdup(path);
    return fit(screen, text, width, CUT_START);
}

static char *format_stack(const struct screen *screen, const struct result_table *table,
                          const struct cell *cell, uint32_t width)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    table_stack_names(table, cell, names);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < names->len; i++) {
        g_autofree char *plain = name_plain(g_ptr_array_index(names, i));
        g_string_append_printf(text, "%s%s", i ? " > " : "", plain);
    }
    return fit(screen, text->str, width, CUT_START);
}

static char *format_number(const struct screen *screen, enum unit unit, uint64_t number)
{
    switch (unit) {
    case UNIT_TIME:
        return figure_time(screen, number);
    case UNIT_COUNT:
        return figure_count(number);
    case UNIT_ADDRESS:
        return g_strdup_printf("%" PRIx64, number);
    case UNIT_FLAG:
        return g_strdup(number ? "yes" : "no");
    default:
        return g_strdup_printf("%" PRIu64, number);
    }
}

char *cell_format(const struct screen *screen, const struct result_table *table,
                  const struct column_set *shown, uint32_t row, enum column column, uint32_t width)
{
    const struct cell *cell = table_cell(table, row, column);
    enum unit unit = column_infos[column].unit;
    switch (cell->type) {
    case CELL_NULL:
        if (column == COLUMN_WAKER_FUNCTION && cell_text(table_cell(table, row, COLUMN_WAKER))) {
            g_autofree char *waker =
                g_strdup_printf("[%s]", table_cell(table, row, COLUMN_WAKER)->text);
            return fit(screen, waker, width, CUT_END);
        }
        return g_strdup(unit <= UNIT_FLAG ? "-" : "");
    case CELL_NUMBER:
        return format_number(screen, unit, cell->number);
    case CELL_SHARE:
        return figure_share(cell->share);
    case CELL_FUNCTION:
        return cell_format_function(screen, cell->function, width);
    case CELL_TEXT:
        break;
    default:
        return format_stack(screen, table, cell, width);
    }
    if (unit == UNIT_CODE)
        return format_code(screen, cell->text, width);
    if (unit == UNIT_FILE) {
        bool has_line = column_set_has(shown, column + 1);
        return format_file(screen, cell->text, has_line ? table_number(table, row, column + 1) : 0,
                           width);
    }
    return fit(screen, cell->brief ? cell->brief : cell->text, width, CUT_MIDDLE);
}
