/* The compilation units of one file's DWARF. Each is opened when first asked for, and its entries
 * are indexed once, when first needed. */
#pragma once

#include "symbols/dwarf/line_table.h"
#include "symbols/dwarf/split.h"

struct unit {
    Dwarf_Die root;           /* of the split half, if there is one */
    struct split_unit *split; /* or NULL */
    struct line_table *lines; /* or NULL */
    GArray *scopes;           /* NULL until indexed */
    struct range_table functions;
};

struct units {
    struct environment *environment;
    const struct elf_file *code_file;  /* says which addresses are code */
    const struct elf_file *debug_file; /* may be the same */
    struct elf_file *shared_file;      /* from dwz, or NULL */
    bool lacks_shared_file;            /* and with it the names of most functions */
    struct debug_sections sections;
    struct debug_sections shared_sections;
    struct split_search split_search;
    GPtrArray *opened;
    GHashTable *by_handle;
    long fault_count_at_release;
};

/* `units` must be zeroed, and be given to units_deinit even after a failure. */
bool units_init(struct units *units, struct environment *environment,
                const struct elf_file *code_file, const struct elf_file *debug_file);
void units_deinit(struct units *units);

void units_warn_of_damage(struct units *units);

/* To be called often: now and then it takes the DWARF read so far out of the resident set. */
void units_limit_memory(struct units *units);

struct unit *units_get(struct units *units, Dwarf_CU *handle);

/* Whether the files that are opened only on demand are still what they were. Warns if not. */
bool units_are_intact(const struct units *units, const struct unit *unit);

/* The out-of-line function around `address`. */
bool units_find_function(struct units *units, struct unit *unit, uint64_t address,
                         Dwarf_Die *function);
/* The namespace, class or function that `entry`, itself one of those, is declared in. */
bool units_find_parent(struct units *units, Dwarf_Die *entry, Dwarf_Die *parent);
/* The source file that an attribute such as DW_AT_decl_file gives, as a number in `strings`. */
uint32_t units_file(struct units *units, Dwarf_Attribute *attribute, struct string_table *strings);

/* Steps through the address ranges of an entry, starting from a zeroed `range`. `unit` may be NULL
 * for an entry that is not in split DWARF. */
struct entry_range {
    Dwarf_Addr start;
    Dwarf_Addr end;
    Dwarf_Addr base;
    ptrdiff_t position;
};
bool unit_next_range(const struct unit *unit, Dwarf_Die *entry, struct entry_range *range);
