/* The header of a line program, DWARF 2 to 5: how to run the program, and its source files. */
#pragma once

#include "symbols/dwarf/sections.h"
#include "symbols/string_table.h"

struct line_header {
    uint16_t version;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range; /* not 0 */
    uint8_t opcode_base;
    struct cursor operand_counts; /* of the standard opcodes, from 1 on */
    struct cursor program;
    const char *build_directory;
    GArray *directories;
    GArray *files;
};

/* `header` must be zeroed, and be given to line_header_deinit even after a failure. */
bool line_header_read(struct line_header *header, const struct debug_sections *sections,
                      uint64_t offset, const char *build_directory);
void line_header_deinit(struct line_header *header);

/* The number in `strings`, always the same table, of the path of a file; 0 if there is none. */
uint32_t line_header_file(struct line_header *header, uint64_t index, struct string_table *strings);
