/* Finds the files that hold what was stripped from another. A file is used only if its build id,
 * or failing that its checksum, shows that it belongs. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/environment.h"

/* The separate debug file of `file`: by build id, by .gnu_debuglink, then from debuginfod. */
struct elf_file *find_debug_file(struct environment *environment, const struct elf_file *file);

/* The file into which dwz moved what `debug_file` has in common with others. */
struct elf_file *find_shared_debug_file(struct environment *environment,
                                        const struct elf_file *debug_file);

/* The symbol table that some distributions keep compressed in .gnu_debugdata. */
struct elf_file *unpack_mini_debug_file(const struct elf_file *file);
