/* Finds what any unit of a file may hold: a global variable, or the definition of a class that is
 * only declared where it is used. Units are read only until the answer is found, and each once. */
#pragma once

#include "base/pair_map.h"
#include "symbols/dwarf/unit.h"
#include "symbols/symbol_table.h"

/* Start with all but the first member zeroed. */
struct catalog {
    struct units *units;
    GArray *entries;
    struct pair_map keys;    /* to indexes of entries, plus 1 */
    Dwarf_CU *last_in_order; /* all units up to this one have been read */
    bool has_read_all;
};

void catalog_deinit(struct catalog *catalog);

/* The definition of the variable, or else a declaration, as is all that a program has of one that
 * it copies from a library. `first`, which may be NULL, is the unit most likely to have either. */
bool catalog_find_variable(struct catalog *catalog, const struct table_symbol *symbol,
                           struct unit *first, Dwarf_Die *variable);

/* The same, but reads no other unit. */
bool catalog_find_variable_in(struct catalog *catalog, const struct table_symbol *symbol,
                              struct unit *unit, Dwarf_Die *variable);

/* Replaces a peeled type that is the declaration of a C++ class by its definition, if any. */
void catalog_complete_type(struct catalog *catalog, Dwarf_Die *type);
