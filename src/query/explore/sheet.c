#include "query/explore/sheet.h"

#include "base/error.h"
#include "query/explore/sheet_rows.h"

static struct column_group *group_at(const struct sheet *sheet, uint32_t index)
{
    return &g_array_index(sheet->groups, struct column_group, index);
}

static enum column find_name_column(const struct request *request, const struct result_table *table)
{
    if (request->view->name_column)
        return request->view->name_column;
    if (request->keys.count)
        return key_infos[request->keys.items[0]].name_column;
    return table->columns.items[table->columns.count - 1];
}

/* The name, what else tells rows apart, what a text report would show, and the rest. */
static struct column_set order_columns(const struct request *request,
                                       const struct result_table *table)
{
    struct column_set order = {{find_name_column(request, table)}, 1};
    for (uint32_t i = 0; !request->view->shows_keys_itself && i < request->keys.count; i++) {
        enum key key = request->keys.items[i];
        column_set_add(&order, key == KEY_LINE || key == KEY_POOL
                                   ? key_infos[key].text_columns
                                   : COLUMN_LIST(key_infos[key].name_column));
    }
    column_set_add(&order, request->view->shows_keys_itself ? request->view->text_details : NULL);
    for (uint32_t i = 0; i < table->text_columns.count; i++)
        column_set_add(&order, COLUMN_LIST(table->text_columns.items[i]));
    for (uint32_t i = 0; i < table->columns.count; i++)
        column_set_add(&order, COLUMN_LIST(table->columns.items[i]));
    return order;
}

/* False for a column that is null throughout. */
static bool measure_column(const struct result_table *table, struct column_group *group)
{
    bool says_something = false;
    for (uint32_t row = 0; row < table->rows->len; row++) {
        const struct cell *cell = table_cell(table, row, group->column);
        says_something |= cell->type != CELL_NULL;
        if (cell->type == CELL_NUMBER || cell->type == CELL_SHARE)
            group->largest =
                MAX(group->largest, cell->type == CELL_SHARE ? cell->share : (double)cell->number);
    }
    return says_something;
}

static bool repeats_label(const struct sheet *sheet, enum column column)
{
    const struct key_set *keys = &sheet->request.keys;
    return sheet->is_tree && keys->count == 1 && keys->items[0] == KEY_FUNCTION &&
           column == COLUMN_FUNCTION;
}

/* A stack or a table does not fit in a cell, unless it is the row's name. */
static void choose_groups(struct sheet *sheet)
{
    struct column_set order = order_columns(&sheet->request, sheet->table);
    for (uint32_t i = 0; i < order.count; i++) {
        struct column_group group = {order.items[i]};
        bool fits =
            column_infos[group.column].unit < UNIT_STACK && !repeats_label(sheet, group.column);
        if (i == 0 || (fits && measure_column(sheet->table, &group)))
            g_array_append_val(sheet->groups, group);
    }
}

static void destroy_unfolding(void *unfolding)
{
    unfolding_destroy(unfolding);
}

struct sheet *sheet_create(const struct study *study, struct request *request, GError **error)
{
    struct sheet *sheet = g_new(struct sheet, 1);
    *sheet = (struct sheet){
        .study = study,
        .request = *request,
        .groups = g_array_new(false, false, sizeof(struct column_group)),
        .columns = g_array_new(false, false, sizeof(struct sheet_column)),
        .rows = g_array_new(false, false, sizeof(struct sheet_row)),
        .unfoldings = g_ptr_array_new_with_free_func(destroy_unfolding),
    };
    *request = (struct request){0};
    sheet->table = study_answer(study, &sheet->request, NULL, error);
    if (!sheet->table) {
        sheet_destroy(sheet);
        return NULL;
    }
    sheet->is_tree = sheet->table->rows->len && table_row(sheet->table, 0)->label.type != CELL_NULL;
    choose_groups(sheet);
    return sheet;
}

void sheet_destroy(struct sheet *sheet)
{
    g_ptr_array_unref(sheet->unfoldings);
    g_array_unref(sheet->groups);
    g_array_unref(sheet->columns);
    g_array_unref(sheet->rows);
    g_free(sheet->row_words);
    g_clear_pointer(&sheet->table, table_destroy);
    request_deinit(&sheet->request);
    g_free(sheet);
}

/* `keys` is by column, and has KEY_LIMIT for those that stay folded. */
static bool parse_unfold(const struct request *request, const char *list, enum key *keys,
                         GError **error)
{
    for (enum column column = 0; column < COLUMN_LIMIT; column++)
        keys[column] = KEY_LIMIT;
    g_auto(GStrv) items = g_strsplit(list ?: "", ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) names = g_strsplit(*item, ":", 2);
        enum column column = COLUMN_NONE;
        if (g_strv_length(names) != 2)
            return error_set_usage(error, "columns unfold by COLUMN:KEY, not '%s'", *item);
        if (!request_find_column(request, names[0], &column, error) ||
            !request_find_key(request, names[1], "unfolding by", DOMAIN_THREAD, &keys[column],
                              error))
            return false;
        if (!unfolding_is_possible(request->view, column))
            return error_set_usage(error, "the column %s does not unfold", names[0]);
    }
    return true;
}

bool sheet_list_unfolding_keys(const struct request *request, const char *unfold,
                               struct key_set *keys, GError **error)
{
    enum key by_column[COLUMN_LIMIT];
    if (!parse_unfold(request, unfold, by_column, error))
        return false;
    for (enum column column = 0; column < COLUMN_LIMIT; column++) {
        if (by_column[column] != KEY_LIMIT && !key_set_has(keys, by_column[column]))
            keys->items[keys->count++] = by_column[column];
    }
    return true;
}

static struct unfolding *find_unfolding(struct sheet *sheet, enum column column, enum key key)
{
    for (uint32_t i = 0; i < sheet->unfoldings->len; i++) {
        struct unfolding *unfolding = sheet->unfoldings->pdata[i];
        if (unfolding->column == column && unfolding->key == key)
            return unfolding;
    }
    struct unfolding *unfolding =
        unfolding_create(sheet->study, &sheet->request, sheet->table, column, key);
    g_ptr_array_add(sheet->unfoldings, unfolding);
    return unfolding;
}

static void arrange_columns(struct sheet *sheet, const enum key *keys)
{
    g_array_set_size(sheet->columns, 0);
    for (uint32_t i = 0; i < sheet->groups->len; i++) {
        struct column_group *group = group_at(sheet, i);
        enum key key = keys[group->column];
        group->unfolding = key == KEY_LIMIT ? NULL : find_unfolding(sheet, group->column, key);
        uint32_t part_count = group->unfolding ? group->unfolding->parts->len : 0;
        for (struct sheet_column column = {group}; column.part <= part_count; column.part++)
            g_array_append_val(sheet->columns, column);
    }
}

/* A column or a part that a filter has taken away leaves the view's own order. */
static bool choose_sort(struct sheet *sheet, const char *text, GError **error)
{
    enum column column = sheet->request.view->sort;
    guint64 part = 0;
    g_auto(GStrv) names = g_strsplit(text ?: "", "@", 2);
    if (names[0] && !request_find_column(&sheet->request, names[0], &column, error))
        return false;
    if (names[0] && names[1] &&
        !g_ascii_string_to_unsigned(names[1], 10, 0, UINT32_MAX, &part, NULL))
        return error_set_usage(error, "'%s' is not the number of a part", names[1]);
    sheet->sort = (struct sheet_column){0};
    for (uint32_t i = 0; i < sheet->groups->len; i++) {
        const struct column_group *group = group_at(sheet, i);
        bool has_part = group->unfolding && part <= group->unfolding->parts->len;
        if (group->column == column && (column_infos[column].unit < UNIT_STACK || sheet->is_tree))
            sheet->sort = (struct sheet_column){group, has_part ? (uint32_t)part : 0};
    }
    return true;
}

bool sheet_arrange(struct sheet *sheet, const struct arrangement_words *words, GError **error)
{
    enum key keys[COLUMN_LIMIT];
    if (!parse_unfold(&sheet->request, words->unfold, keys, error))
        return false;
    arrange_columns(sheet, keys);
    if (!choose_sort(sheet, words->sort, error))
        return false;
    const struct column_group *group = sheet->sort.group;
    g_autofree char *row_words =
        g_strdup_printf("%p %u %p %d %d %s\n%s", (void *)group, sheet->sort.part,
                        sheet->sort.part ? (void *)group->unfolding : NULL, words->is_reversed,
                        words->opens_all, words->toggled ?: "", words->search ?: "");
    if (g_strcmp0(row_words, sheet->row_words) != 0) {
        sheet_rows_arrange(sheet, words);
        g_free(sheet->row_words);
        sheet->row_words = g_steal_pointer(&row_words);
    }
    return true;
}

const struct cell *sheet_cell(const struct sheet *sheet, uint32_t row, struct sheet_column column)
{
    if (column.part)
        return unfolding_cell(column.group->unfolding, column.part - 1, row);
    const struct cell *cell = table_cell(sheet->table, row, column.group->column);
    return cell->type == CELL_PATH ? &table_row(sheet->table, row)->label : cell;
}
