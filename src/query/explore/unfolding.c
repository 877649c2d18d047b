#include "query/explore/unfolding.h"

bool unfolding_is_possible(const struct view *view, enum column column)
{
    return view->filter_domains & DOMAIN_THREAD && column_infos[column].unit <= UNIT_SHARE;
}

static struct part *part_at(const struct unfolding *unfolding, uint32_t index)
{
    return &g_array_index(unfolding->parts, struct part, index);
}

static uint64_t part_identity(enum key key, const struct part *part)
{
    return key_identity(key, &(struct subject){.usage = part->usage});
}

static int compare_parts(const void *first_pointer, const void *second_pointer, void *context)
{
    const struct part *first = first_pointer;
    const struct part *second = second_pointer;
    enum key key = ((const struct unfolding *)context)->key;
    if (key_is_place(key))
        return part_identity(key, first) < part_identity(key, second) ? -1 : 1;
    return (first->cpu_ns < second->cpu_ns) - (first->cpu_ns > second->cpu_ns);
}

static void find_parts(struct unfolding *unfolding)
{
    const struct profile *profile = unfolding->study->profile;
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        struct part part = {profile_usage(profile, i)};
        if (!filter_keeps_usage(unfolding->filter, i))
            continue;
        uint32_t index = pair_map_number(&numbers, part_identity(unfolding->key, &part), 0) - 1;
        if (index == unfolding->parts->len)
            g_array_append_val(unfolding->parts, part);
        part_at(unfolding, index)->cpu_ns += part.usage->state_ns[THREAD_RUNNING];
    }
    pair_map_deinit(&numbers);
    g_array_sort_with_data(unfolding->parts, compare_parts, unfolding);
}

/* A row that no keys identify is known by all that it says besides its figures. */
static uint64_t row_identity(const struct result_table *table, uint32_t row)
{
    uint64_t identity = table_row(table, row)->identity;
    if (identity)
        return identity;
    for (uint32_t i = 0; i < table->columns.count; i++) {
        const struct cell *cell = table_cell(table, row, table->columns.items[i]);
        if (column_infos[table->columns.items[i]].unit > UNIT_SHARE)
            identity = identity_extend(identity, cell->type == CELL_TEXT ? g_str_hash(cell->text)
                                                                         : cell->number);
    }
    return identity;
}

struct unfolding *unfolding_create(const struct study *study, const struct request *request,
                                   const struct result_table *whole, enum column column,
                                   enum key key)
{
    struct unfolding *unfolding = g_new(struct unfolding, 1);
    *unfolding = (struct unfolding){
        .column = column,
        .key = key,
        .parts = g_array_new(false, false, sizeof(struct part)),
        .study = study,
        .request = *request,
        .filter = filter_create(study->profile, request->conditions, NULL),
        .cells = g_array_new(false, false, sizeof(struct cell)),
    };
    unfolding->request.columns = (struct column_set){{column}, 1};
    /* Left to choose, each part would take its own hottest function. */
    if (whole->focus && !request->focus && !filter_has_key(unfolding->filter, KEY_FUNCTION))
        unfolding->request.focus = (char *)whole->focus->name;
    find_parts(unfolding);
    for (uint32_t row = 0; row < whole->rows->len; row++)
        pair_map_set(&unfolding->rows, row_identity(whole, row), 0, row + 1);
    return unfolding;
}

void unfolding_destroy(struct unfolding *unfolding)
{
    g_array_unref(unfolding->parts);
    filter_destroy(unfolding->filter);
    pair_map_deinit(&unfolding->rows);
    pair_map_deinit(&unfolding->indexes);
    g_array_unref(unfolding->cells);
    g_free(unfolding);
}

char *unfolding_label(const struct unfolding *unfolding, uint32_t part)
{
    return key_label(unfolding->key, &(struct subject){.usage = part_at(unfolding, part)->usage});
}

static void work_out(struct unfolding *unfolding, uint32_t part)
{
    part_at(unfolding, part)->is_known = true;
    filter_narrow(unfolding->filter, unfolding->key,
                  part_identity(unfolding->key, part_at(unfolding, part)));
    /* A view of one function fails for a part that never was in it. */
    struct result_table *table =
        study_answer(unfolding->study, &unfolding->request, unfolding->filter, NULL);
    for (uint32_t row = 0; table && row < table->rows->len; row++) {
        uint64_t found = pair_map_get(&unfolding->rows, row_identity(table, row), 0);
        if (!found)
            continue;
        g_array_append_vals(unfolding->cells, table_cell(table, row, unfolding->column), 1);
        pair_map_set(&unfolding->indexes, part, found - 1, unfolding->cells->len);
    }
    g_clear_pointer(&table, table_destroy);
}

const struct cell *unfolding_cell(struct unfolding *unfolding, uint32_t part, uint32_t row)
{
    if (!part_at(unfolding, part)->is_known)
        work_out(unfolding, part);
    uint64_t found = pair_map_get(&unfolding->indexes, part, row);
    return found ? &g_array_index(unfolding->cells, struct cell, found - 1) : NULL;
}
