/* The stacks behind one row of a table: those of its samples, and those of its waits. */
#pragma once

#include "query/query.h"

struct row_stack {
    uint64_t time_ns;
    uint32_t stack;
    uint32_t kernel_stack;
    uint32_t skipped_frames; /* innermost ones, which the row's code called */
    const struct wait *wait; /* the longest of those that it sums; NULL for samples */
};

struct row_stacks {
    GArray *stacks; /* the heaviest first */
    uint64_t whole_ns;
};

/* `table` is the answer to `request`. Free `stacks` with g_array_unref. */
void row_stacks_find(const struct study *study, const struct request *request,
                     const struct result_table *table, uint32_t row, struct row_stacks *samples,
                     struct row_stacks *waits);

/* The keys whose values in the row's subject say what the row is about. */
struct key_set row_keys(const struct request *request, const struct result_table *table,
                        uint32_t row);
