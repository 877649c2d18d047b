/* The index of a DWARF package (.dwp), in GNU's version 2 and the standard's version 5. */
#pragma once

#include "symbols/dwarf/sections.h"

/* Sets the bytes of `share` to the parts of the package's sections that are the unit's. */
bool package_find_unit(const struct debug_sections *package, uint64_t unit_id,
                       struct debug_sections *share);
