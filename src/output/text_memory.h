/* Prints cache lines and objects, each above a table of its accesses. */
#pragma once

#include "output/screen.h"
#include "query/table.h"

/* Returns how many rows its limit leaves out. */
uint32_t text_memory_print(const struct result_table *table, const struct screen *screen);
