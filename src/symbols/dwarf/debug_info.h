/* Turns DWARF into code maps, reading only the units that are asked about. Damaged or missing
 * parts cost their own details and a warning, and nothing else. */
#pragma once

#include "symbols/code_map.h"
#include "symbols/data_name.h"
#include "symbols/elf_file.h"
#include "symbols/environment.h"
#include "symbols/string_table.h"
#include "symbols/symbol_table.h"

struct debug_info;

/* `debug_file` has the DWARF for `code_file`, and may be the same. All arguments must outlive the
 * result. */
struct debug_info *debug_info_create(struct environment *environment,
                                     const struct elf_file *code_file,
                                     const struct elf_file *debug_file,
                                     struct string_table *strings);
void debug_info_destroy(struct debug_info *info);

/* Fills an empty map. */
void debug_info_describe(struct debug_info *info, struct code_map *map);

/* As the symbolizer's functions of these names. `symbol` is the one around `address`, and `line`
 * the innermost one at the frame's address, or 0. `globals` are the symbols of the frame's. */
struct data_name debug_info_name_global(struct debug_info *info, const struct table_symbol *symbol,
                                        uint64_t address, uint64_t user_address);
struct data_name debug_info_name_through_frame(struct debug_info *info,
                                               const struct frame_state *state, uint32_t line,
                                               const GArray *globals, const struct memory *memory,
                                               struct sought_word word);

/* Whether a map has depended on split DWARF, whose files may come and go. */
bool debug_info_used_split_files(const struct debug_info *info);
