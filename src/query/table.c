#include "query/table.h"

#include "model/stacks.h"

bool column_set_has(const struct column_set *set, enum column column)
{
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->items[i] == column)
            return true;
    }
    return false;
}

void column_set_add(struct column_set *set, const enum column *list)
{
    for (; list && *list; list++) {
        if (!column_set_has(set, *list))
            set->items[set->count++] = *list;
    }
}

static void destroy_inner(void *table)
{
    table_destroy(table);
}

struct result_table *table_create(const char *view, const struct column_set *columns)
{
    struct result_table *table = g_new(struct result_table, 1);
    *table = (struct result_table){
        .view = view,
        .columns = *columns,
        .data_columns = *columns,
        .text_columns = *columns,
        .order = g_array_new(false, false, sizeof(uint32_t)),
        .limit = UINT32_MAX,
        .notes = g_ptr_array_new_with_free_func(g_free),
        .rows = g_array_new(false, false, sizeof(struct row)),
        .cells = g_array_new(false, true, columns->count * sizeof(struct cell)),
        .inner_tables = g_ptr_array_new_with_free_func(destroy_inner),
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    for (uint32_t i = 0; i < columns->count; i++)
        table->slots[columns->items[i]] = (uint8_t)(i + 1);
    return table;
}

void table_destroy(struct result_table *table)
{
    g_clear_pointer(&table->hotspots, table_destroy);
    g_clear_pointer(&table->waits, table_destroy);
    g_array_unref(table->order);
    g_ptr_array_unref(table->notes);
    g_array_unref(table->rows);
    g_array_unref(table->cells);
    g_ptr_array_unref(table->owned);
    g_ptr_array_unref(table->inner_tables);
    g_free(table);
}

void table_set_table(struct result_table *table, uint32_t row, enum column column,
                     struct result_table *inner)
{
    g_ptr_array_add(table->inner_tables, inner);
    table_set(table, row, column, (struct cell){CELL_TABLE, .table = inner});
}

void *table_own(struct result_table *table, void *memory)
{
    g_ptr_array_add(table->owned, memory);
    return memory;
}

void table_add_note(struct result_table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(table->notes, note, g_str_equal, NULL))
        g_ptr_array_add(table->notes, g_steal_pointer(&note));
}

uint32_t table_add_row(struct result_table *table)
{
    uint32_t number = table->rows->len;
    struct row row = {.parent = NO_ROW};
    g_array_append_val(table->rows, row);
    g_array_append_val(table->order, number);
    g_array_set_size(table->cells, number + 1);
    return number;
}

static struct cell *find_cell(const struct result_table *table, uint32_t row, enum column column)
{
    if (!table->slots[column])
        return NULL;
    size_t index = (size_t)row * table->columns.count + table->slots[column] - 1;
    return &g_array_index(table->cells, struct cell, index);
}

const struct cell *table_cell(const struct result_table *table, uint32_t row, enum column column)
{
    static const struct cell null = {CELL_NULL};
    const struct cell *cell = find_cell(table, row, column);
    return cell ? cell : &null;
}

uint64_t table_number(const struct result_table *table, uint32_t row, enum column column)
{
    const struct cell *cell = table_cell(table, row, column);
    return cell->type == CELL_NUMBER ? cell->number : 0;
}

void table_set(struct result_table *table, uint32_t row, enum column column, struct cell cell)
{
    struct cell *place = find_cell(table, row, column);
    if (place)
        *place = cell;
}

void table_set_number(struct result_table *table, uint32_t row, enum column column, uint64_t number)
{
    table_set(table, row, column, (struct cell){CELL_NUMBER, .number = number});
}

void table_add_number(struct result_table *table, uint32_t row, enum column column, uint64_t number)
{
    table_set_number(table, row, column, table_number(table, row, column) + number);
}

void table_set_text(struct result_table *table, uint32_t row, enum column column, const char *text)
{
    if (text && *text)
        table_set(table, row, column, (struct cell){CELL_TEXT, .text = text});
}

void table_set_function(struct result_table *table, uint32_t row, enum column column,
                        const struct function *function)
{
    if (function)
        table_set(table, row, column, (struct cell){CELL_FUNCTION, .function = function});
}

void table_set_source(struct result_table *table, uint32_t row, enum column file_column,
                      const char *file, uint32_t line)
{
    table_set_text(table, row, file_column, file);
    if (*file && line)
        table_set_number(table, row, file_column + 1, line);
}

void table_set_shares(struct result_table *table, enum column share_column, enum column time_column,
                      uint64_t whole_ns)
{
    for (uint32_t row = 0; whole_ns && row < table->rows->len; row++) {
        double share = (double)table_number(table, row, time_column) / (double)whole_ns;
        table_set(table, row, share_column, (struct cell){CELL_SHARE, .share = share});
    }
}

const char *cell_text(const struct cell *cell)
{
    if (cell->type == CELL_FUNCTION)
        return cell->function->label;
    return cell->type == CELL_TEXT ? cell->text : NULL;
}

void table_stack_names(const struct result_table *table, const struct cell *cell, GPtrArray *names)
{
    if (cell->type == CELL_STACK) {
        stack_expand(table->code, (uint32_t)cell->number, STACK_NONE, names);
        for (uint32_t i = 0; i < names->len; i++) {
            const struct frame *frame = names->pdata[i];
            names->pdata[i] = (void *)frame->function->label;
        }
    } else {
        g_ptr_array_set_size(names, 0);
        for (uint32_t row = (uint32_t)cell->number; row != NO_ROW;
             row = table_row(table, row)->parent)
            g_ptr_array_add(names, (void *)cell_text(&table_row(table, row)->label));
    }
    for (uint32_t i = 0; i < names->len / 2; i++) {
        void *inner = names->pdata[i];
        names->pdata[i] = names->pdata[names->len - 1 - i];
        names->pdata[names->len - 1 - i] = inner;
    }
}

#define COMPARE(first, second) (((first) > (second)) - ((first) < (second)))

int cell_compare(const struct cell *first, const struct cell *second, enum column column)
{
    if (first->type == CELL_NULL || second->type == CELL_NULL)
        return COMPARE(first->type == CELL_NULL, second->type == CELL_NULL);
    if (first->type == CELL_SHARE)
        return COMPARE(second->share, first->share);
    if (cell_text(first))
        return strcmp(cell_text(first), cell_text(second));
    bool is_figure = column_infos[column].unit <= UNIT_SHARE;
    return is_figure ? COMPARE(second->number, first->number)
                     : COMPARE(first->number, second->number);
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct result_table *table = context;
    enum column column = table->sort_column;
    return cell_compare(table_cell(table, *(const uint32_t *)first, column),
                        table_cell(table, *(const uint32_t *)second, column), column);
}

void table_sort(struct result_table *table, enum column column)
{
    table->sort_column = column;
    g_array_sort_with_data(table->order, compare_rows, table);
}
