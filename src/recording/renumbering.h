/* Makes a recording whose beginning was dropped read like any other: its ids count from 1 again,
 * and its times from the first moment that it has. */
#pragma once

#include "base/pair_map.h"
#include "recording/records.h"

/* Starts zeroed, and changes nothing until it meets a row of TABLE_DROPPED. */
struct renumbering {
    uint64_t dropped_ns;
    struct pair_map ids; /* by the table that declares them, and their number in the file */
    uint32_t counts[TABLE_LIMIT + 1];
};

void renumbering_deinit(struct renumbering *renumbering);
/* An id that refers to nothing becomes one that the validator rejects. */
void renumbering_apply(struct renumbering *renumbering, enum table table, void *rows, size_t count);
