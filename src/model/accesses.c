#include "model/accesses.h"

void accesses_init(struct accesses *accesses)
{
    *accesses = (struct accesses){
        .sums = g_array_new(false, false, sizeof(struct access_sum)),
        .users = g_array_new(false, false, sizeof(struct line_user)),
        .spots = g_ptr_array_new_with_free_func(g_free),
        .regions = g_array_new(false, false, sizeof(struct region_record)),
    };
}

void accesses_deinit(struct accesses *accesses)
{
    g_array_unref(accesses->sums);
    g_array_unref(accesses->users);
    g_ptr_array_unref(accesses->spots);
    g_array_unref(accesses->regions);
}

struct spot *accesses_add_spot(struct accesses *accesses)
{
    struct spot *spot = g_new0(struct spot, 1);
    spot->id = accesses->spots->len;
    g_ptr_array_add(accesses->spots, spot);
    return spot;
}
