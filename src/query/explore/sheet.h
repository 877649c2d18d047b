/* A view's table as a grid: its columns in order, some of them unfolded, and its rows searched,
 * sorted and, in a tree, opened. Any window of it costs about as much as the window is large.
 *
 * A sheet is for one thread at a time. */
#pragma once

#include "query/explore/unfolding.h"

/* Each may be NULL. */
struct arrangement_words {
    const char *unfold; /* "self_s:cpu,wait_s:thread" */
    const char *sort;   /* a column, or "self_s@3" for a part of an unfolded one */
    const char *search;
    const char *toggled; /* "7,12": rows of a tree that are not open or shut as they are at first */
    bool is_reversed;
    bool opens_all;
};

/* A column and, if it is unfolded, its parts. */
struct column_group {
    enum column column;
    double largest;              /* of a figure, in the unit of its cells */
    struct unfolding *unfolding; /* or NULL */
};

struct sheet_column {
    const struct column_group *group;
    uint32_t part; /* plus one; 0 for the column itself */
};

enum branch {
    BRANCH_NONE,
    BRANCH_SHUT,
    BRANCH_OPEN,
};

struct sheet_row {
    uint32_t row; /* of the table */
    uint32_t depth : 30;
    uint32_t branch : 2; /* enum branch */
};

struct sheet {
    const struct study *study;
    struct request request;
    struct result_table *table;
    bool is_tree;
    GArray *groups; /* the first names the rows */
    GArray *columns;
    GArray *rows;             /* those that are shown */
    struct sheet_column sort; /* without a group in the view's own order */

    GPtrArray *unfoldings;
    char *row_words; /* what `rows` are arranged by */
};

/* Takes over `request`, even if it fails. */
struct sheet *sheet_create(const struct study *study, struct request *request, GError **error);
void sheet_destroy(struct sheet *sheet);

/* Adds to `keys` those that `unfold` names, since they decide how the recording is to be read. */
bool sheet_list_unfolding_keys(const struct request *request, const char *unfold,
                               struct key_set *keys, GError **error);
bool sheet_arrange(struct sheet *sheet, const struct arrangement_words *words, GError **error);

/* NULL where a part has nothing of that row. */
const struct cell *sheet_cell(const struct sheet *sheet, uint32_t row, struct sheet_column column);

static inline struct sheet_row sheet_row_at(const struct sheet *sheet, uint32_t position)
{
    return g_array_index(sheet->rows, struct sheet_row, position);
}

static inline struct sheet_column sheet_column_at(const struct sheet *sheet, uint32_t position)
{
    return g_array_index(sheet->columns, struct sheet_column, position);
}
