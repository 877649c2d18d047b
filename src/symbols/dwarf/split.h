/* Split DWARF (-gsplit-dwarf): finds the half of a unit that stayed outside the linked file, in a
 * .dwo file or a .dwp package, and checks by its id that it belongs. */
#pragma once

#include "symbols/dwarf/sections.h"

struct split_unit {
    Dwarf_Die root;
    Dwarf_Addr base_address; /* the skeleton's, which its range lists count from */
    const struct elf_file *source;
    struct elf_file *own_file; /* the source, unless that is the package */
    struct debug_sections sections;
};

/* What the units of one linked file share. Start with the last three members zeroed. */
struct split_search {
    struct environment *environment;
    const struct elf_file *linked_file;
    const struct debug_sections *linked_sections;
    bool has_sought_package;
    struct elf_file *package;
    struct debug_sections package_sections;
};

void split_search_deinit(struct split_search *search);

/* NULL, with a warning, if it is nowhere to be found. */
struct split_unit *split_unit_open(struct split_search *search, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);

/* dwarf_ranges for an entry of the unit. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t position,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end);
