/* The answer to a query: rows of typed cells, in order, with what the user should know about them.
 *
 * A cell that was never set is null, which means "not measured". Texts are raw bytes from the
 * recording. A table points into its profile, and must not outlive it. */
#pragma once

#include "model/code.h"
#include "query/columns.h"

enum cell_type {
    CELL_NULL,
    CELL_NUMBER,
    CELL_SHARE,
    CELL_TEXT,
    CELL_FUNCTION,
    CELL_STACK, /* `number` is a stack of the profile */
    CELL_TABLE, /* which the outer table owns */
    CELL_PATH,  /* `number` is a row: the labels of its ancestors and its own */
};

struct cell {
    enum cell_type type;
    union {
        uint64_t number;
        double share;
        const struct function *function;
        struct result_table *table;
        const char *text;
    };
};

/* Rows that are about one function, or its part in one file. */
struct section {
    const struct function *function;
    const char *file; /* may be "" */
    uint64_t self_ns;
    uint64_t total_ns;
};

/* Something that has values for keys. A key reads only the member of its domain. */
struct subject {
    const struct frame *frame; /* NULL for a wait without a stack */
    const struct usage *usage;
    const struct wait *wait;
    const struct spot *spot; /* has an object, in place of a wait */
};

#define NO_ROW UINT32_MAX

struct row {
    const struct section *section; /* or NULL */
    uint32_t parent;               /* in a tree; else NO_ROW */
    struct cell label;             /* in a tree */
    struct subject subject;        /* one of the things that it sums, if its view says */
    /* Of its keys' values, and so equal for its likes in other tables of that profile; or 0. */
    uint64_t identity;
};

/* Columns without repeats. */
struct column_set {
    enum column items[COLUMN_LIMIT];
    uint32_t count;
};

struct result_table {
    const char *view;
    const struct code *code;
    struct column_set columns;      /* all that it has */
    struct column_set data_columns; /* for JSON and CSV */
    struct column_set text_columns;
    struct column_set estimated;
    bool has_chosen_columns; /* by the user; otherwise text leaves out those that say nothing */
    const enum column *spare_columns; /* that text leaves out, in this order, when it is too wide */
    enum column sort_column;
    bool has_distinct_labels; /* so that each function in JSON is a pattern for it alone */

    GArray *order;    /* row numbers, sorted */
    uint32_t limit;   /* how many of those to show */
    GPtrArray *notes; /* sentences */

    const struct function *focus; /* in a view of one function; the hottest if there are several */

    /* Only in the summary. */
    struct result_table *hotspots;
    struct result_table *waits;
    const struct function *next_function; /* worth a closer look; may be NULL */
    const char *next_view;

    GArray *rows;
    GArray *cells;
    uint8_t slots[COLUMN_LIMIT]; /* a column's place in a row, plus one */
    GPtrArray *owned;
    GPtrArray *inner_tables;
};

void column_set_add(struct column_set *set, const enum column *list);
bool column_set_has(const struct column_set *set, enum column column);

struct result_table *table_create(const char *view, const struct column_set *columns);
void table_destroy(struct result_table *table);
/* Frees `memory` with the table, and returns it. */
void *table_own(struct result_table *table, void *memory);
void table_add_note(struct result_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

uint32_t table_add_row(struct result_table *table);

static inline struct row *table_row(const struct result_table *table, uint32_t row)
{
    return &g_array_index(table->rows, struct row, row);
}

/* The row that comes at `position` in the order. */
static inline uint32_t table_row_at(const struct result_table *table, uint32_t position)
{
    return g_array_index(table->order, uint32_t, position);
}

static inline uint32_t table_shown_count(const struct result_table *table)
{
    return MIN(table->limit, table->order->len);
}

/* These do nothing for a column that the table lacks. NULL and "" leave a text null. */
void table_set(struct result_table *table, uint32_t row, enum column column, struct cell cell);
void table_set_number(struct result_table *table, uint32_t row, enum column column,
                      uint64_t number);
void table_add_number(struct result_table *table, uint32_t row, enum column column,
                      uint64_t number);
void table_set_text(struct result_table *table, uint32_t row, enum column column, const char *text);
void table_set_function(struct result_table *table, uint32_t row, enum column column,
                        const struct function *function);
/* Takes over `inner`. */
void table_set_table(struct result_table *table, uint32_t row, enum column column,
                     struct result_table *inner);
/* Sets a file column and the line column that follows it in enum column. */
void table_set_source(struct result_table *table, uint32_t row, enum column file_column,
                      const char *file, uint32_t line);
/* Sets `share_column` of every row to its `time_column` over `whole_ns`. */
void table_set_shares(struct result_table *table, enum column share_column, enum column time_column,
                      uint64_t whole_ns);

const struct cell *table_cell(const struct result_table *table, uint32_t row, enum column column);
/* 0 for a null. */
uint64_t table_number(const struct result_table *table, uint32_t row, enum column column);
/* That of a text or a function; NULL for any other cell. */
const char *cell_text(const struct cell *cell);
/* Replaces the contents of `names` by those of a stack or path, outermost first. */
void table_stack_names(const struct result_table *table, const struct cell *cell, GPtrArray *names);

/* The order of table_sort. */
int cell_compare(const struct cell *first, const struct cell *second, enum column column);
/* Figures come largest first, the rest in rising order, nulls last. Ties keep their order. */
void table_sort(struct result_table *table, enum column column);
