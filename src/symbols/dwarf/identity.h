/* Says which function an entry is code of. Every copy of a function, inlined, cloned or not, leads
 * back to one entry, and its name, file and line are taken from that entry alone. */
#pragma once

#include "base/pair_map.h"
#include "symbols/dwarf/unit.h"

/* Start with the last two members zeroed. */
struct identities {
    struct units *units;
    struct string_table *strings;
    GArray *known;
    struct pair_map known_by_entry; /* to indexes, plus 1 */
};

void identities_deinit(struct identities *identities);

/* `entry` is a subprogram or an inlined subroutine. */
struct function_identity identities_get(struct identities *identities, Dwarf_Die *entry);
