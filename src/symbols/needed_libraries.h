/* What an ELF program asks the dynamic loader for. The strings live as long as the file. */
#pragma once

#include "symbols/elf_file.h"

struct needed_libraries {
    const char *loader;      /* NULL for a static program */
    const char *search_path; /* folders between colons, which may have $ORIGIN; or NULL */
    GPtrArray *names;
};

void needed_libraries_init(struct needed_libraries *needed, const struct elf_file *file);
void needed_libraries_deinit(struct needed_libraries *needed);
