/* Samples and waits are kept apart by thread, address and more. A view that puts those with the
 * same stacks on one pile has far fewer stacks to walk. */
#pragma once

#include "query/keys.h"

/* Numbers the piles from 0, in the order in which they come. `subject` parts them further by the
 * values of `keys`, which may be empty, and `kind` by whatever else the caller keeps apart.
 * Free `piles` with pair_map_deinit. */
static inline uint32_t pile_number(struct pair_map *piles, uint32_t stack, uint32_t kernel_stack,
                                   uint64_t kind, const struct key_set *keys,
                                   const struct subject *subject)
{
    uint64_t identity = kind;
    for (uint32_t i = 0; i < keys->count; i++)
        identity = identity_extend(identity, key_identity(keys->items[i], subject));
    return pair_map_number(piles, (uint64_t)stack << 32 | kernel_stack, identity) - 1;
}
