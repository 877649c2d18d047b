#include "output/cells.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "model/names.h"
#include "model/stacks.h"
#include "output/figures.h"
#include "query/keys.h"

#define TAB_WIDTH 4
/* With less room than this, too little of a name is left to recognise. */
#define LEAST_PARTNER_WIDTH 12
/* The start of a module's name and an address of six digits. */
#define SHORT_ADDRESS_WIDTH 17
/* A caller with less than this of a function's time is one of many, and naming it would mislead. */
#define TELLING_PERCENT 25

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

/* Of "libz.so.1+0x4970" the address is what tells it from its neighbours. */
static char *format_address(const struct screen *screen, const struct function *function,
                            uint32_t width)
{
    const char *address = strrchr(function->plain, '+');
    uint32_t room = width - MIN(width, (uint32_t)strlen(address));
    if (room == 0)
        return fit(screen, function->plain, width, CUT_START);
    g_autofree char *module = fit(screen, function->module->name, room, CUT_END);
    return g_strconcat(module, address, NULL);
}

static char *format_plain_name(const struct screen *screen, const struct function *function,
                               uint32_t width)
{
    if (!function->has_symbol && function->address)
        return format_address(screen, function, width);
    /* A method keeps at least the end of its class. */
    const char *name = function->plain;
    const char *shorter = name_without_scope(name);
    for (; shorter && name_without_scope(shorter); shorter = name_without_scope(name)) {
        char *text = try_whole(screen, name, width);
        if (text)
            return text;
        name = shorter;
    }
    return fit(screen, name, width, shorter && strlen(shorter) < width ? CUT_START : CUT_MIDDLE);
}

char *cell_format_plain(const struct screen *screen, const struct function *function,
                        uint32_t width)
{
    if (!function->distinction)
        return format_plain_name(screen, function, width);
    g_autofree char *distinction = screen_text(screen, function->distinction);
    uint32_t used = text_width(distinction) + text_width(" ()");
    g_autofree char *whole = format_plain_name(screen, function, ANY_WIDTH);
    if (used + MIN(text_width(whole), LEAST_PARTNER_WIDTH) > width)
        return format_plain_name(screen, function, width);
    g_autofree char *name = format_plain_name(screen, function, width - used);
    return g_strdup_printf("%s (%s)", name, distinction);
}

/* "NAME (WORDS OTHER)" or, if that leaves too little of either function, NULL. */
static char *try_pair(const struct screen *screen, const struct function *function,
                      uint32_t name_width, const char *words, const struct function *other,
                      uint32_t width)
{
    g_autofree char *name = cell_format_plain(screen, function, name_width);
    g_autofree char *whole_other = cell_format_plain(screen, other, ANY_WIDTH);
    uint32_t used = text_width(name) + text_width(words) + 1;
    if (used + MIN(text_width(whole_other), LEAST_PARTNER_WIDTH) > width)
        return NULL;
    g_autofree char *other_name = cell_format_plain(screen, other, width - used);
    return g_strconcat(name, words, other_name, ")", NULL);
}

char *cell_format_function(const struct screen *screen, const struct function *function,
                           uint32_t width)
{
    g_autofree char *label = code_distinct_label(function);
    char *text = try_whole(screen, label, width);
    const struct function *caller = function->named_caller;
    /* That a function runs under start_thread is not worth room. */
    if (!text && caller && caller->origin > ORIGIN_SYSTEM) {
        text = try_pair(screen, function, ANY_WIDTH, UNDER, caller, width);
        text = text ? text : try_pair(screen, function, SHORT_ADDRESS_WIDTH, UNDER, caller, width);
    }
    return text ? text : cell_format_plain(screen, function, width);
}

/* Kernel and system code means little without the user's code that led there, so that is added if
 * it fits: "memcpy (62% from parse)". */
static char *format_with_user_function(const struct screen *screen,
                                       const struct result_table *table, uint32_t row,
                                       uint32_t width)
{
    const struct function *function = table_cell(table, row, COLUMN_FUNCTION)->function;
    const struct function *user = table_cell(table, row, COLUMN_USER_FUNCTION)->function;
    double percent = round(table_cell(table, row, COLUMN_USER_SHARE)->share * 100);
    if (percent < TELLING_PERCENT)
        return cell_format_function(screen, function, width);
    g_autofree char *from =
        percent < 100 ? g_strdup_printf(" (%.0f%% from ", percent) : g_strdup(" (from ");
    char *text = try_pair(screen, function, ANY_WIDTH, from, user, width);
    return text ? text : cell_format_function(screen, function, width);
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

/* The frames that a person needs, innermost first: from the user's frame to the thread's routine.
 */
static GPtrArray *telling_frames(const struct code *code, uint32_t stack)
{
    GPtrArray *frames = g_ptr_array_new();
    stack_expand(code, stack, STACK_NONE, frames);
    const struct frame *user = stack_user_frame(code, stack);
    guint inner = 0;
    if (!user || user->function->origin <= ORIGIN_SYSTEM || !g_ptr_array_find(frames, user, &inner))
        return frames;
    g_ptr_array_remove_range(frames, 0, inner);
    while (((const struct frame *)frames->pdata[frames->len - 1])->function->origin ==
           ORIGIN_SYSTEM)
        g_ptr_array_set_size(frames, (int)frames->len - 1);
    return frames;
}

/* What is left of a plain name with only its last `kept` scopes. */
static const char *with_scopes(const char *name, uint32_t kept)
{
    uint32_t count = 0;
    for (const char *rest = name; (rest = name_without_scope(rest));)
        count++;
    for (; count > kept; count--)
        name = name_without_scope(name);
    return name;
}

/* As many of the inner frames as fit, and at least one. Only that one keeps its class. */
static char *format_stack(const struct screen *screen, const struct code *code, uint32_t stack,
                          uint32_t width)
{
    g_autoptr(GPtrArray) frames = telling_frames(code, stack);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *ellipsis = screen_glyph(screen, "… > ", "... > ");
    for (uint32_t i = 0; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        g_autofree char *name = screen_text(screen, with_scopes(frame->function->plain, i == 0));
        g_autofree char *longer = g_strconcat(name, i ? " > " : "", text->str, NULL);
        if (i && text_width(longer) + (i + 1 < frames->len ? text_width(ellipsis) : 0) > width) {
            if (text_width(text->str) + LEAST_PARTNER_WIDTH < width && text_width(longer) > width)
                return screen_cut(screen, longer, width, CUT_START);
            g_string_prepend(text, ellipsis);
            break;
        }
        g_string_assign(text, longer);
    }
    return screen_cut(screen, text->str, width, CUT_START);
}

static char *format_path(const struct screen *screen, const struct result_table *table,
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
        return text_count(number);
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
        if (key_is_whole_file(table, column))
            return fit(screen, NO_SOURCE, width, CUT_END);
        return g_strdup(unit <= UNIT_FLAG ? "-" : "");
    case CELL_NUMBER:
        return format_number(screen, unit, cell->number);
    case CELL_SHARE:
        return unit == UNIT_RATIO ? text_ratio(cell->share) : figure_share(cell->share);
    case CELL_TABLE:
        return text_counted(cell->table->rows->len, "row", NULL);
    case CELL_FUNCTION:
        if (column == COLUMN_FUNCTION && !table->has_chosen_columns &&
            table_cell(table, row, COLUMN_USER_FUNCTION)->type != CELL_NULL)
            return format_with_user_function(screen, table, row, width);
        return cell_format_function(screen, cell->function, width);
    case CELL_TEXT:
        break;
    case CELL_STACK:
        return format_stack(screen, table->code, (uint32_t)cell->number, width);
    default:
        return format_path(screen, table, cell, width);
    }
    if (unit == UNIT_CODE)
        return format_code(screen, cell->text, width);
    if (unit == UNIT_FILE) {
        bool has_line = column_set_has(shown, column + 1);
        return format_file(screen, cell->text, has_line ? table_number(table, row, column + 1) : 0,
                           width);
    }
    return fit(screen, cell->text, width, CUT_MIDDLE);
}
