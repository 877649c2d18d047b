/* Address ranges with a value each: filled, sorted once, then searched. Ranges may nest and
 * overlap. A zeroed table is empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end; /* the first address that is not part of it */
    uint64_t value;
    uint64_t reach; /* the highest end of this range and those before it, which ends a search */
};

struct range_table {
    GArray *ranges;
};

void range_table_deinit(struct range_table *table);
/* Ignores an empty range. */
void range_table_add(struct range_table *table, uint64_t start, uint64_t end, uint64_t value);
void range_table_sort(struct range_table *table);
/* The innermost range around `address`, and among equal ones that of the lowest value; or NULL. */
const struct range *range_table_find(const struct range_table *table, uint64_t address);
/* The same, but if there is none, the first range after `address`. */
const struct range *range_table_find_from(const struct range_table *table, uint64_t address);
