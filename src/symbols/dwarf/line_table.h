/* The line program of one unit.
 *
 * libdw's reader will not do. It sorts the rows of all sequences into one list, so that those of
 * functions that the linker discarded, which count up from address 0, end up amid real code; and
 * it keeps every row for good. This one skips such sequences and keeps only places from which the
 * program can be resumed. */
#pragma once

#include "symbols/code_map.h"
#include "symbols/dwarf/line_header.h"

struct line_table {
    struct line_header header;
    GArray *resume_points;      /* NULL until lines are first asked for */
    struct range_table by_code; /* to indexes of resume points */
};

/* NULL if the header is damaged. */
struct line_table *line_table_create(const struct debug_sections *sections, uint64_t offset,
                                     const char *build_directory);
void line_table_destroy(struct line_table *table);

/* Adds the lines of the map's stretch of the code in `file`. */
void line_table_fill(struct line_table *table, const struct elf_file *file, struct code_map *map,
                     struct string_table *strings);
