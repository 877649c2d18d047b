/* Names a word of a global variable. */
#pragma once

#include "symbols/data_name.h"
#include "symbols/dwarf/catalog.h"

/* By the symbol around `address` alone. */
struct data_name global_name_by_symbol(const struct table_symbol *symbol, uint64_t address);

/* By the variable's type as well, if DWARF has it. `first` is as for catalog_find_variable. */
struct data_name global_name_by_type(struct catalog *catalog, const struct table_symbol *symbol,
                                     uint64_t address, struct unit *first);
