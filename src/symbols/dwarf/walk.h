/* A walk over a tree of DWARF entries that reads each entry once, and ends on any input. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* `*state` starts as what was left in it for the entry's parent. Returns whether to go on to the
 * entry's children. */
typedef bool entry_visitor(void *context, Dwarf_Die *entry, uint32_t *state);

/* Visits what is below `root`, parents first. False if some of it is damaged. */
bool walk_entries(Dwarf_Die *root, uint32_t root_state, entry_visitor *visit, void *context);
