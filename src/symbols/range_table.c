#include "symbols/range_table.h"

void range_table_deinit(struct range_table *table)
{
    g_clear_pointer(&table->ranges, g_array_unref);
}

void range_table_add(struct range_table *table, uint64_t start, uint64_t end, uint64_t value)
{
    if (start >= end)
        return;
    if (!table->ranges)
        table->ranges = g_array_new(false, false, sizeof(struct range));
    struct range range = {.start = start, .end = end, .value = value};
    g_array_append_val(table->ranges, range);
}

/* A search goes backwards, so the range that it should prefer comes last. */
static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
    const struct range *left = left_pointer;
    const struct range *right = right_pointer;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    if (left->end != right->end)
        return left->end > right->end ? -1 : 1;
    return (left->value < right->value) - (left->value > right->value);
}

void range_table_sort(struct range_table *table)
{
    if (!table->ranges)
        return;
    g_array_sort(table->ranges, compare_ranges);
    uint64_t reach = 0;
    for (size_t index = 0; index < table->ranges->len; index++) {
        struct range *range = &g_array_index(table->ranges, struct range, index);
        reach = MAX(reach, range->end);
        range->reach = reach;
    }
}

/* How many ranges start at or before `address`. */
static size_t count_started(const GArray *ranges, uint64_t address)
{
    size_t low = 0;
    size_t high = ranges ? ranges->len : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(ranges, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range *range_table_find(const struct range_table *table, uint64_t address)
{
    for (size_t index = count_started(table->ranges, address); index-- > 0;) {
        const struct range *range = &g_array_index(table->ranges, struct range, index);
        if (range->end > address)
            return range;
        if (range->reach <= address)
            break;
    }
    return NULL;
}

const struct range *range_table_find_from(const struct range_table *table, uint64_t address)
{
    const struct range *around = range_table_find(table, address);
    if (around || !table->ranges)
        return around;
    size_t next = count_started(table->ranges, address);
    return next < table->ranges->len ? &g_array_index(table->ranges, struct range, next) : NULL;
}
