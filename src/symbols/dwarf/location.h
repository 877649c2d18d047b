/* Where DWARF says that a variable is. Lists and expressions are decoded here, since libdw cannot
 * do so for a split unit whose skeleton it does not know. */
#pragma once

#include "symbols/dwarf/unit.h"

/* Enough for a value in a dozen pieces. */
#define MAXIMUM_LOCATION_OPERATIONS 48

/* Indexed addresses are looked up, and appear as DW_OP_addr with the file's own address. */
struct location {
    Dwarf_Op operations[MAXIMUM_LOCATION_OPERATIONS];
    size_t count;
};

/* What an attribute of `entry`, an expression or a list of them, says for the code at `address`. */
bool location_at(struct units *units, Dwarf_Die *entry, unsigned name, uint64_t address,
                 struct location *location);

/* False unless the whole variable is always at one address of the file. */
bool location_fixed_address(struct units *units, Dwarf_Die *variable, uint64_t *address);
