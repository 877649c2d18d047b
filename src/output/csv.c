/* RFC 4180. A null is an empty field, and a stack is its names joined by semicolons. */
#include "output/csv.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "output/output.h"

/* Escapes what could control a terminal, and also each of `separators`. Tabs and line ends are
 * kept, since a quoted field can hold them. */
static void append_text(GString *field, const char *text, const char *separators)
{
    g_autofree char *stops = g_strconcat("\t\n", separators, NULL);
    while (*text) {
        size_t length = strcspn(text, stops);
        g_autofree char *piece = g_strndup(text, length);
        g_autofree char *printable = text_printable(piece);
        g_string_append(field, printable);
        text += length;
        if (*text && strchr(separators, *text))
            g_string_append_printf(field, "\\x%02x", *text++);
        else if (*text)
            g_string_append_c(field, *text++);
    }
}

static void write_text(const GString *field, FILE *stream)
{
    bool needs_quotes = strpbrk(field->str, ",\"\n");
    if (needs_quotes)
        fputc('"', stream);
    /* A spreadsheet would run it as a formula. */
    if (field->len && strchr("=+-@\t", field->str[0]))
        fputc('\'', stream);
    for (const char *next = field->str; *next; next++) {
        if (*next == '"')
            fputc('"', stream);
        fputc_unlocked(*next, stream);
    }
    if (needs_quotes)
        fputc('"', stream);
}

static void append_number(GString *field, enum unit unit, uint64_t number)
{
    if (unit == UNIT_TIME)
        g_string_append_printf(field, "%" PRIu64 ".%09" PRIu64, number / NS_PER_S,
                               number % NS_PER_S);
    else if (unit == UNIT_FLAG)
        g_string_append(field, number ? "true" : "false");
    else if (unit == UNIT_ADDRESS)
        g_string_append_printf(field, "0x%" PRIx64, number);
    else
        g_string_append_printf(field, "%" PRIu64, number);
}

/* A table inside a cell is only listed: the text of each row. Its own view has the figures, but
 * accesses have none, so theirs are given as NAME=VALUE. */
static void append_rows(GString *field, const struct result_table *table, bool with_numbers)
{
    for (uint32_t position = 0; position < table_shown_count(table); position++) {
        const char *gap = position ? ";" : "";
        for (uint32_t i = 0; i < table->text_columns.count; i++) {
            enum column column = table->text_columns.items[i];
            const struct cell *cell = table_cell(table, table_row_at(table, position), column);
            if (cell_text(cell)) {
                g_string_append(field, gap);
                append_text(field, cell_text(cell), ";");
            } else if (with_numbers && cell->type == CELL_NUMBER) {
                g_string_append_printf(field, "%s%s=", gap, column_infos[column].name);
                append_number(field, column_infos[column].unit, cell->number);
            } else {
                continue;
            }
            gap = " ";
        }
    }
}

static void write_cell(const struct result_table *table, const struct cell *cell,
                       enum column column, FILE *stream)
{
    g_autoptr(GString) field = g_string_new(NULL);
    if (cell->type == CELL_NUMBER) {
        append_number(field, column_infos[column].unit, cell->number);
    } else if (cell->type == CELL_SHARE) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        fputs(g_ascii_formatd(digits, sizeof digits, "%.9f", cell->share), stream);
    } else if (cell_text(cell)) {
        append_text(field, cell_text(cell), "");
    } else if (cell->type == CELL_TABLE) {
        append_rows(field, cell->table, column == COLUMN_ACCESSES);
    } else if (cell->type != CELL_NULL) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        table_stack_names(table, cell, names);
        for (uint32_t i = 0; i < names->len; i++) {
            g_string_append(field, i ? ";" : "");
            append_text(field, g_ptr_array_index(names, i), ";");
        }
    }
    /* An empty line would not count as a row. */
    if (table->data_columns.count == 1 && !field->len && cell->type != CELL_SHARE)
        fputs("\"\"", stream);
    write_text(field, stream);
}

void output_csv(const struct result_table *table, FILE *stream)
{
    const struct column_set *columns = &table->data_columns;
    for (uint32_t i = 0; i < columns->count; i++)
        fprintf(stream, "%s%s", i ? "," : "", column_infos[columns->items[i]].name);
    fputs("\r\n", stream);
    for (uint32_t position = 0; position < table_shown_count(table) && !ferror(stream);
         position++) {
        for (uint32_t i = 0; i < columns->count; i++) {
            fputs(i ? "," : "", stream);
            enum column column = columns->items[i];
            write_cell(table, table_cell(table, table_row_at(table, position), column), column,
                       stream);
        }
        fputs("\r\n", stream);
    }
}

void output_sheet_csv_header(const struct sheet *sheet, FILE *stream)
{
    for (uint32_t i = 0; i < sheet->columns->len; i++) {
        struct sheet_column column = sheet_column_at(sheet, i);
        g_autoptr(GString) field = g_string_new(column_infos[column.group->column].name);
        if (column.part) {
            g_autofree char *label = unfolding_label(column.group->unfolding, column.part - 1);
            g_string_append(field, " (");
            append_text(field, label, "");
            g_string_append(field, ")");
        }
        fputs(i ? "," : "", stream);
        write_text(field, stream);
    }
    fputs("\r\n", stream);
}

void output_sheet_csv_row(const struct sheet *sheet, uint32_t position, FILE *stream)
{
    uint32_t row = sheet_row_at(sheet, position).row;
    for (uint32_t i = 0; i < sheet->columns->len; i++) {
        struct sheet_column column = sheet_column_at(sheet, i);
        /* Without indents, a tree's row needs its whole path. */
        const struct cell *cell = column.part ? sheet_cell(sheet, row, column)
                                              : table_cell(sheet->table, row, column.group->column);
        if (i)
            fputc_unlocked(',', stream);
        if (cell)
            write_cell(sheet->table, cell, column.group->column, stream);
    }
    fputs("\r\n", stream);
}
