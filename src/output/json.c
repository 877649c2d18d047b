#include "output/json.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "output/output.h"

json_t *output_json_text(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (value)
        return value;
    g_autofree char *printable = text_printable(text); /* it was not UTF-8 */
    return json_string(printable);
}

json_t *output_json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (uint32_t i = 0; i < texts->len; i++)
        json_array_append_new(array, output_json_text(g_ptr_array_index(texts, i)));
    return array;
}

static json_t *number_value(enum unit unit, uint64_t number)
{
    switch (unit) {
    case UNIT_TIME:
        return json_real((double)number / NS_PER_S);
    case UNIT_FLAG:
        return json_boolean(number);
    case UNIT_ADDRESS:
        return json_sprintf("0x%" PRIx64, number);
    default:
        return json_integer((json_int_t)MIN(number, INT64_MAX));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): tables are nested three deep at most
static json_t *table_value(const struct result_table *table)
{
    json_t *array = json_array();
    for (uint32_t position = 0; position < table_shown_count(table); position++)
        json_array_append_new(array, output_json_row(table, table_row_at(table, position)));
    return array;
}

// NOLINTNEXTLINE(misc-no-recursion)
json_t *output_json_cell(const struct result_table *table, const struct cell *cell,
                         enum column column)
{
    if (cell->type == CELL_NULL)
        return json_null();
    if (cell->type == CELL_NUMBER)
        return number_value(column_infos[column].unit, cell->number);
    if (cell->type == CELL_SHARE)
        return json_real(cell->share);
    if (cell->type == CELL_TABLE)
        return table_value(cell->table);
    g_autofree char *label = cell->type == CELL_FUNCTION && table->has_distinct_labels
                                 ? code_distinct_label(cell->function)
                                 : NULL;
    if (cell_text(cell))
        return output_json_text(label ?: cell_text(cell));
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    table_stack_names(table, cell, names);
    return output_json_texts(names);
}

// NOLINTNEXTLINE(misc-no-recursion)
json_t *output_json_row(const struct result_table *table, uint32_t row)
{
    json_t *object = json_object();
    for (uint32_t i = 0; i < table->data_columns.count; i++) {
        enum column column = table->data_columns.items[i];
        json_object_set_new(object, column_infos[column].name,
                            output_json_cell(table, table_cell(table, row, column), column));
    }
    return object;
}

/* Takes over `value`. */
static void write_value(json_t *value, FILE *stream)
{
    json_dumpf(value, stream, OUTPUT_JSON_FLAGS);
    json_decref(value);
}

static void write_rows(const char *name, const struct result_table *table, FILE *stream)
{
    fprintf(stream, ",\n  \"%s\": [", name);
    uint32_t count = table_shown_count(table);
    for (uint32_t position = 0; position < count && !ferror(stream); position++) {
        fputs(position ? ",\n    " : "\n    ", stream);
        write_value(output_json_row(table, table_row_at(table, position)), stream);
    }
    fputs(count ? "\n  ]" : "]", stream);
}

static void write_summary(const struct result_table *table, FILE *stream)
{
    for (uint32_t i = 0; i < table->data_columns.count; i++) {
        enum column column = table->data_columns.items[i];
        const struct cell *cell = table_cell(table, 0, column);
        if (cell->type == CELL_TABLE) {
            write_rows(column_infos[column].name, cell->table, stream);
            continue;
        }
        fprintf(stream, ",\n  \"%s\": ", column_infos[column].name);
        write_value(output_json_cell(table, cell, column), stream);
    }
    if (!table->has_chosen_columns) {
        write_rows("hotspots", table->hotspots, stream);
        write_rows("waits", table->waits, stream);
    }
}

static json_t *column_names(const struct column_set *columns)
{
    json_t *names = json_array();
    for (uint32_t i = 0; i < columns->count; i++)
        json_array_append_new(names, json_string(column_infos[columns->items[i]].name));
    return names;
}

void output_json(const struct result_table *table, FILE *stream)
{
    fprintf(stream, "{\n  \"view\": \"%s\"", table->view);
    if (table->hotspots)
        write_summary(table, stream);
    else
        write_rows("rows", table, stream);
    if (table->focus) {
        fputs(",\n  \"function\": ", stream);
        g_autofree char *label = code_distinct_label(table->focus);
        write_value(output_json_text(label), stream);
    }
    fputs(",\n  \"estimated\": ", stream);
    write_value(column_names(&table->estimated), stream);
    fputs(",\n  \"notes\": ", stream);
    write_value(output_json_texts(table->notes), stream);
    fputs("\n}\n", stream);
}
