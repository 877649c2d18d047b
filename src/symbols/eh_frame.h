/* The extent of functions according to .eh_frame, which stripping leaves in the file. */
#pragma once

#include "symbols/elf_file.h"

/* Fills `ranges`. The value of a range is its function's entry point. */
void eh_frame_read_ranges(const struct elf_file *file, struct range_table *ranges);
