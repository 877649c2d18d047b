/* Lays a table out in columns that fit the screen. */
#pragma once

#include "output/screen.h"
#include "query/estimates.h"

/* A line of a table. */
struct entry {
    uint32_t row;
    /* In a tree: */
    char *indent;     /* the guides before its label */
    uint32_t repeats; /* levels of direct recursion that it stands for */
    uint64_t self_ns; /* of all those levels */
};

/* Prints the headings and the rows within the limit. Returns how many rows that leaves out. */
uint32_t text_table_print(const struct result_table *table, const struct screen *screen);

/* The lines of a tree: its first rows within the limit and their ancestors, depth first. The
 * guides are at most `indent_width` wide. */
GArray *text_tree_entries(const struct result_table *table, const struct screen *screen,
                          uint32_t indent_width);

/* What goes before a figure of that column, or its heading. */
static inline const char *text_table_mark(const struct result_table *table, enum column column)
{
    return column_set_has(&table->estimated, column) ? ESTIMATE_MARK : "";
}
