/* The functions or the variables in ELF symbol tables. Each covers its size and no more, and of
 * several names for one it has the one that a user would know: `malloc`, not `__GI___libc_malloc`.
 */
#pragma once

#include "symbols/elf_file.h"

struct symbol_table;

struct table_symbol {
    const char *name; /* as in the file; NULL when there is no symbol */
    uint64_t address;
    uint64_t size;
    uint32_t source; /* the number of the source file that it is private to, or 0 */
    bool is_local;   /* to the unit that defines it */
};

enum symbol_kind {
    FUNCTION_SYMBOLS,
    VARIABLE_SYMBOLS,
};

/* Reads the best table of each of `files`, where NULLs are skipped. They must outlive the table. */
struct symbol_table *symbol_table_create(const struct elf_file *const *files, size_t file_count,
                                         enum symbol_kind kind);
void symbol_table_destroy(struct symbol_table *table);

/* The innermost symbol around `address`. */
struct table_symbol symbol_table_find(const struct symbol_table *table, uint64_t address);

/* Hand-written code often declares no size. This is the symbol without one that starts exactly at
 * `address`, with the distance to the next symbol as its size. */
struct table_symbol symbol_table_find_unsized(const struct symbol_table *table, uint64_t address);

/* The known name of a function that has the internal name `name`, or else `name`. */
const char *symbol_table_public_name(const struct symbol_table *table, const char *name);

/* A number, never 0, that a function's clones and cold parts share with it, and that differs for
 * overloads and for the static functions of different source files. */
uint32_t symbol_table_identity(const struct symbol_table *table, const struct table_symbol *symbol);
