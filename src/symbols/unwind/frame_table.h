/* A file's .eh_frame, opened so that libdw searches it by its index. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/elf_file.h"

struct frame_table {
    Dwarf_CFI *cfi; /* NULL when the file has none */
    GMappedFile *mapping;
    Elf *without_sections;
};

/* `fd` is that of `file`, which must outlive the table. */
void frame_table_init(struct frame_table *table, const struct elf_file *file, int fd);
void frame_table_deinit(struct frame_table *table);
