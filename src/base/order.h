/* For sorting, and for searching what is sorted. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline int compare_numbers(uint64_t first, uint64_t second)
{
    return (first > second) - (first < second);
}

/* How many elements of a sorted array come before `key`. */
static inline guint array_count_before(const GArray *array, const void *key, GCompareFunc compare)
{
    size_t element_size = g_array_get_element_size((GArray *)array);
    guint low = 0;
    for (guint high = array->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (compare(array->data + middle * element_size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
