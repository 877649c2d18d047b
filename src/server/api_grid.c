/* The grid: its shape, any window of its cells, what is behind a row, and all of it as CSV. */
#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "output/csv.h"
#include "output/json.h"
#include "query/explore/row_stacks.h"
#include "server/api.h"

enum {
    /* Several screens. */
    WINDOW_ROW_LIMIT = 512,
    WINDOW_COLUMN_LIMIT = 128,
    SHOWN_STACKS = 30,
    CSV_ROWS_AT_ONCE = 256,
};

struct sheet_order {
    struct cached *study;
    struct request *request;
};

static bool make_sheet(struct cached *entry, void *context, GError **error)
{
    const struct sheet_order *order = context;
    entry->basis = cached_hold(order->study);
    entry->destroy = (GDestroyNotify)sheet_destroy;
    entry->value = sheet_create(order->study->value, order->request, error);
    return entry->value;
}

static struct cached *find_sheet(struct library *library, struct cache *cache,
                                 const struct ask *ask, GError **error)
{
    CLEANUP(request_deinit) struct request request = {0};
    if (!library_request(library, ask, NULL, &request, error))
        return NULL;
    struct request finest = request;
    if (!sheet_list_unfolding_keys(&request, ask_text(ask, "unfold"), &finest.keys, error))
        return NULL;
    g_autoptr(cached_t) study = library_study(library, &finest, error);
    if (!study)
        return NULL;
    g_autofree char *key =
        library_key("sheet", study, ask, NAMES("view", "by", "filter", "focus", "module", "cpus"));
    return cache_get(cache, key, make_sheet, &(struct sheet_order){study, &request}, error);
}

static struct arrangement_words arrangement_of(const struct ask *ask)
{
    return (struct arrangement_words){ask_text(ask, "unfold"), ask_text(ask, "sort"),
                                      ask_text(ask, "search"), ask_text(ask, "toggled"),
                                      ask_text(ask, "reversed")};
}

typedef json_t *sheet_reader(const struct sheet *sheet, const struct ask *ask, GError **error);

static bool read_sheet(struct library *library, const struct ask *ask, sheet_reader *read,
                       struct reply *reply, GError **error)
{
    g_autoptr(cached_t) sheet = find_sheet(library, &library->answers, ask, error);
    if (!sheet)
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&sheet->lock);
    struct arrangement_words words = arrangement_of(ask);
    json_t *value =
        sheet_arrange(sheet->value, &words, error) ? read(sheet->value, ask, error) : NULL;
    return value && reply_json(reply, value);
}

static json_t *group_value(const struct sheet *sheet, const struct column_group *group)
{
    const struct column_info *info = &column_infos[group->column];
    const struct unfolding *unfolding = group->unfolding;
    return json_pack("{ss sf sb ss? si}", "name", info->name, "largest",
                     group->largest / (info->unit == UNIT_TIME ? NS_PER_S : 1.0), "can_unfold",
                     unfolding_is_possible(sheet->request.view, group->column), "unfolded_by",
                     unfolding ? key_infos[unfolding->key].name : NULL, "parts",
                     unfolding ? (int)unfolding->parts->len : 0);
}

static json_t *read_shape(const struct sheet *sheet, const struct ask *ask G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    json_t *groups = json_array();
    for (uint32_t i = 0; i < sheet->groups->len; i++)
        json_array_append_new(
            groups, group_value(sheet, &g_array_index(sheet->groups, struct column_group, i)));
    const struct function *focus = sheet->table->focus;
    return json_pack("{si sb so ss? si so so}", "rows", (int)sheet->rows->len, "is_tree",
                     sheet->is_tree, "columns", groups, "sort",
                     sheet->sort.group ? column_infos[sheet->sort.group->column].name : NULL,
                     "sort_part", (int)sheet->sort.part, "focus",
                     api_own_text(focus ? code_distinct_label(focus) : NULL), "notes",
                     output_json_texts(sheet->table->notes));
}

bool api_grid(struct library *library, const struct ask *ask, struct reply *reply, GError **error)
{
    return read_sheet(library, ask, read_shape, reply, error);
}

/* Where a part has nothing of the row, the cell is "". */
static json_t *cell_value(const struct sheet *sheet, uint32_t row, struct sheet_column column)
{
    const struct cell *cell = sheet_cell(sheet, row, column);
    return cell ? output_json_cell(sheet->table, cell, column.group->column) : json_string("");
}

static json_t *name_value(const struct sheet *sheet, uint32_t row)
{
    return cell_value(sheet, row,
                      (struct sheet_column){(struct column_group *)sheet->groups->data});
}

static json_t *row_value(const struct sheet *sheet, struct sheet_row row, uint32_t first_column,
                         uint32_t end_column)
{
    json_t *cells = json_array();
    for (uint32_t position = first_column; position < end_column; position++)
        json_array_append_new(cells, cell_value(sheet, row.row, sheet_column_at(sheet, position)));
    json_t *is_open =
        row.branch == BRANCH_NONE ? json_null() : json_boolean(row.branch == BRANCH_OPEN);
    return json_pack("{si si so so so}", "id", (int)row.row, "depth", (int)row.depth, "is_open",
                     is_open, "name", name_value(sheet, row.row), "cells", cells);
}

static json_t *read_cells(const struct sheet *sheet, const struct ask *ask, GError **error)
{
    uint64_t first_row = 0;
    uint64_t row_count = 0;
    uint64_t first_column = 0;
    uint64_t column_count = 0;
    if (!ask_number(ask, "row", UINT32_MAX, &first_row, error) ||
        !ask_number(ask, "rows", WINDOW_ROW_LIMIT, &row_count, error) ||
        !ask_number(ask, "column", UINT32_MAX, &first_column, error) ||
        !ask_number(ask, "columns", WINDOW_COLUMN_LIMIT, &column_count, error))
        return NULL;
    uint32_t end_column = (uint32_t)MIN(first_column + column_count, sheet->columns->len);
    json_t *parts = json_array();
    for (uint32_t position = (uint32_t)first_column; position < end_column; position++) {
        struct sheet_column column = sheet_column_at(sheet, position);
        char *label =
            column.part ? unfolding_label(column.group->unfolding, column.part - 1) : NULL;
        json_array_append_new(parts, api_own_text(label));
    }
    json_t *rows = json_array();
    for (uint64_t i = first_row; i < MIN(first_row + row_count, sheet->rows->len); i++)
        json_array_append_new(rows, row_value(sheet, sheet_row_at(sheet, (uint32_t)i),
                                              (uint32_t)first_column, end_column));
    return json_pack("{so so}", "parts", parts, "rows", rows);
}

bool api_grid_cells(struct library *library, const struct ask *ask, struct reply *reply,
                    GError **error)
{
    return read_sheet(library, ask, read_cells, reply, error);
}

static json_t *read_rows(const struct sheet *sheet, const struct ask *ask, GError **error)
{
    uint64_t first_row = 0;
    uint64_t row_count = 0;
    if (!ask_number(ask, "row", UINT32_MAX, &first_row, error) ||
        !ask_number(ask, "rows", WINDOW_ROW_LIMIT, &row_count, error))
        return NULL;
    json_t *rows = json_array();
    for (uint64_t i = first_row; i < MIN(first_row + row_count, sheet->rows->len); i++)
        json_array_append_new(rows,
                              output_json_row(sheet->table, sheet_row_at(sheet, (uint32_t)i).row));
    return json_pack("{si so so}", "count", (int)sheet->rows->len, "rows", rows, "notes",
                     output_json_texts(sheet->table->notes));
}

bool api_grid_rows(struct library *library, const struct ask *ask, struct reply *reply,
                   GError **error)
{
    return read_sheet(library, ask, read_rows, reply, error);
}

/* Takes over the array of `stacks`. */
static json_t *stacks_value(const struct profile *profile, struct row_stacks stacks)
{
    g_autoptr(GArray) all = stacks.stacks;
    json_t *shown = json_array();
    for (uint32_t i = 0; i < MIN(all->len, SHOWN_STACKS); i++) {
        const struct row_stack *stack = &g_array_index(all, struct row_stack, i);
        json_t *frames =
            api_frames(&profile->code, stack->stack, stack->kernel_stack, stack->skipped_frames);
        json_t *wait =
            stack->wait ? api_wait(profile, stack->wait, stack->wait->waker) : json_null();
        json_array_append_new(shown, json_pack("{sf sf so so}", "time_s",
                                               (double)stack->time_ns / NS_PER_S, "share",
                                               (double)stack->time_ns / (double)stacks.whole_ns,
                                               "frames", frames, "wait", wait));
    }
    return json_pack("{si so}", "count", (int)all->len, "heaviest", shown);
}

static json_t *filters_value(const struct sheet *sheet, uint32_t row)
{
    json_t *filters = json_array();
    struct key_set keys = row_keys(&sheet->request, sheet->table, row);
    /* A pool's name may recur in other processes. */
    if (key_set_has(&keys, KEY_POOL) && !key_set_has(&keys, KEY_PROCESS) &&
        sheet->study->profile->process_count > 1)
        keys.items[keys.count++] = KEY_PROCESS;
    for (uint32_t i = 0; i < keys.count && !sheet->table->focus; i++) {
        g_autofree char *pattern =
            key_pattern(keys.items[i], &table_row(sheet->table, row)->subject);
        if (pattern)
            json_array_append_new(filters, api_own_text(g_strconcat(key_infos[keys.items[i]].name,
                                                                    "=", pattern, NULL)));
    }
    return filters;
}

static json_t *details_value(const struct sheet *sheet, uint32_t row)
{
    struct row_stacks samples;
    struct row_stacks waits;
    row_stacks_find(sheet->study, &sheet->request, sheet->table, row, &samples, &waits);
    const struct profile *profile = sheet->study->profile;
    return json_pack("{so so so so so sb}", "name", name_value(sheet, row), "cells",
                     output_json_row(sheet->table, row), "filters", filters_value(sheet, row),
                     "cpu", stacks_value(profile, samples), "waits", stacks_value(profile, waits),
                     "is_wait", table_row(sheet->table, row)->subject.wait != NULL);
}

/* It reads nothing that arranging changes, and so need not hold up the grid with the lock. */
bool api_grid_row(struct library *library, const struct ask *ask, struct reply *reply,
                  GError **error)
{
    uint64_t row = 0;
    g_autoptr(cached_t) entry = ask_number(ask, "id", UINT32_MAX, &row, error)
                                    ? find_sheet(library, &library->answers, ask, error)
                                    : NULL;
    if (!entry)
        return false;
    const struct sheet *sheet = entry->value;
    if (row >= sheet->table->rows->len)
        return error_set_usage(error, "this view has no such row");
    return reply_json(reply, details_value(sheet, (uint32_t)row));
}

struct download {
    struct cached *sheet;
    uint32_t next_row;
};

static bool write_csv(void *context, FILE *stream)
{
    struct download *download = context;
    const struct sheet *sheet = download->sheet->value;
    if (download->next_row == 0)
        output_sheet_csv_header(sheet, stream);
    for (int i = 0; i < CSV_ROWS_AT_ONCE && download->next_row < sheet->rows->len; i++)
        output_sheet_csv_row(sheet, download->next_row++, stream);
    return download->next_row < sheet->rows->len;
}

static void destroy_download(void *download)
{
    cached_release(((struct download *)download)->sheet);
    g_free(download);
}

bool api_grid_csv(struct library *library, const struct ask *ask, struct reply *reply,
                  GError **error)
{
    /* A sheet of its own, which stays as it is while the user goes on. */
    g_autoptr(cached_t) sheet = find_sheet(library, &(struct cache){0}, ask, error);
    struct arrangement_words words = arrangement_of(ask);
    words.opens_all = true;
    if (!sheet || !sheet_arrange(sheet->value, &words, error))
        return false;
    struct download *download = g_new0(struct download, 1);
    download->sheet = g_steal_pointer(&sheet);
    *reply = (struct reply){"text/csv; charset=utf-8",
                            .stream = {write_csv, destroy_download, download}};
    return true;
}
