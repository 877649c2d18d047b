#include "query/percentiles.h"

#include <math.h>

#include "analysis/wait_list.h"

enum {
    /* Times that agree in this many bits after their first are counted together. */
    PRECISION_BITS = 5
};

struct histograms {
    const uint32_t *rows;
    struct pair_map counts; /* by row and by the shortest time in the bin */
};

static uint64_t bin_width(uint64_t time_ns)
{
    return UINT64_C(1) << MAX((int)g_bit_storage(time_ns) - 1 - PRECISION_BITS, 0);
}

static void count_wait(void *context, uint32_t wait, uint32_t waker G_GNUC_UNUSED, uint64_t wait_ns)
{
    struct histograms *histograms = context;
    uint32_t row = histograms->rows[wait];
    uint64_t bin = wait_ns & ~(bin_width(wait_ns) - 1);
    if (row != NO_ROW)
        pair_map_set(&histograms->counts, row, bin,
                     pair_map_get(&histograms->counts, row, bin) + 1);
}

static int compare_bins(const void *first_pointer, const void *second_pointer)
{
    const struct pair_map_entry *first = first_pointer;
    const struct pair_map_entry *second = second_pointer;
    if (first->first != second->first)
        return first->first < second->first ? -1 : 1;
    return (first->second > second->second) - (first->second < second->second);
}

void percentiles_fill(const struct run *run, const uint32_t *rows)
{
    static const struct {
        enum column column;
        double share;
    } wanted[] = {{COLUMN_P50, 0.5}, {COLUMN_P90, 0.9}, {COLUMN_P99, 0.99}};
    struct histograms histograms = {rows};
    g_autoptr(GArray) bins = g_array_new(false, false, sizeof(struct pair_map_entry));
    bool is_read = wait_list_visit(run->profile, count_wait, &histograms, NULL);
    for (size_t i = 0; is_read && i < histograms.counts.capacity; i++) {
        if (histograms.counts.entries[i].value)
            g_array_append_val(bins, histograms.counts.entries[i]);
    }
    pair_map_deinit(&histograms.counts);
    g_array_sort(bins, compare_bins);

    uint64_t seen = 0;
    for (uint32_t i = 0; i < bins->len; i++) {
        const struct pair_map_entry *bin = &g_array_index(bins, struct pair_map_entry, i);
        uint32_t row = (uint32_t)bin->first;
        seen = i > 0 && bin[-1].first == row ? seen : 0;
        uint64_t middle_ns = MIN(bin->second + bin_width(bin->second) / 2,
                                 table_number(run->table, row, COLUMN_LONGEST));
        for (size_t k = 0; k < G_N_ELEMENTS(wanted); k++) {
            uint64_t rank = (uint64_t)ceil(
                wanted[k].share * (double)table_number(run->table, row, COLUMN_WAIT_COUNT));
            if (seen < rank && rank <= seen + bin->value)
                table_set_number(run->table, row, wanted[k].column, middle_ns);
        }
        seen += bin->value;
    }
}
