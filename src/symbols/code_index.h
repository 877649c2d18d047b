/* Divides a file's code into stretches without DWARF: PLT entries, symbols and, for code that has
 * no name, the ranges of .eh_frame. */
#pragma once

#include "symbols/symbol_table.h"

struct code_index;

struct stretch {
    struct table_symbol symbol; /* all zero outside every stretch; may have a size but no name */
    bool is_plt_entry;          /* then the name is that of the function it leads to */
};

/* Both must outlive the index. */
struct code_index *code_index_create(const struct elf_file *file,
                                     const struct symbol_table *symbols);
void code_index_destroy(struct code_index *index);

struct stretch code_index_find(struct code_index *index, uint64_t address);

/* As plt_callee. */
const char *code_index_callee(struct code_index *index, uint64_t return_address);
