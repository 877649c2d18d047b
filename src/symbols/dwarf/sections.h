/* The DWARF sections that names and lines need, as plain bytes, and libdw's view of just those.
 *
 * Left to itself libdw inflates every section, the large ones about variables included, reads zstd
 * and packages only in recent versions, and opens whatever paths the file names. Given only these
 * bytes it does none of that, and behaves the same in every version. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/environment.h"

#include <elfutils/libdw.h>

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_ARANGES,
    DEBUG_CU_INDEX,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_LOC,
    DEBUG_LOCLISTS,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_SECTION_COUNT,
};

/* The header of range lists or location lists: a length, then 8 bytes. Their offsets follow. */
#define LISTS_HEADER_BYTES(offset_size) (((offset_size) == 8 ? 12 : 4) + 8)

/* Zeroed, it has no sections. */
struct debug_sections {
    struct cursor bytes[DEBUG_SECTION_COUNT];
    GBytes *inflated[DEBUG_SECTION_COUNT]; /* owns the bytes that were compressed */
    bool is_mapped[DEBUG_SECTION_COUNT];   /* from the cache */
    bool has_read_locations;
    struct container *container;
    Elf *elf;
    Dwarf *dwarf;
};

bool has_debug_sections(const struct elf_file *file);
/* Whether reading them takes long enough for a cache to pay. */
bool debug_sections_are_slow(const struct elf_file *file);

/* Fills in `bytes`, which live as long as `file`. Warns of a section that cannot be inflated. */
void debug_sections_read(struct debug_sections *sections, const struct elf_file *file,
                         struct environment *environment);
/* Adds the location lists, which are large and seldom needed. A second call does nothing. */
void debug_sections_read_locations(struct debug_sections *sections, const struct elf_file *file,
                                   struct environment *environment);
/* Sets `dwarf` to a view of `bytes`, or fails. */
bool debug_sections_open(struct debug_sections *sections, bool is_split);
void debug_sections_deinit(struct debug_sections *sections);

/* Like elf_file_release_pages, for the sections that come from the cache. */
void debug_sections_release_pages(const struct debug_sections *sections);
