/* Tells a loop that walks through memory, which the processor fetches ahead, from one that jumps
 * about in it. */
#pragma once

#include "symbols/accesses/outline.h"

/* Whether the access at `address` moves by a small amount, or not at all, from round to round. */
bool stride_is_small(struct listing *code, struct loop loop, uint64_t address);
