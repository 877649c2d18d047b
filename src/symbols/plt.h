/* The entries of procedure linkage tables, which no symbol describes. Each is named by the
 * relocation that it jumps through, so the layouts of all linkers are read alike. */
#pragma once

#include "symbols/symbol_table.h"

struct plt;

/* `symbols` names indirect functions, whose relocations give only an address. */
struct plt *plt_create(const struct elf_file *file, const struct symbol_table *symbols);
void plt_destroy(struct plt *plt);

/* The entry around `address`, with the name of the function that it leads to. */
struct table_symbol plt_find(struct plt *plt, uint64_t address);

/* The function that the call before `return_address` reaches through an entry, or straight through
 * a slot of the global offset table; NULL for any other call. */
const char *plt_callee(struct plt *plt, uint64_t return_address);
