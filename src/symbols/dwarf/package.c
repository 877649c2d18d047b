#include "symbols/dwarf/package.h"

#include "symbols/cursor_extras.h"

#include <dwarf.h>

#define ID_BYTES 8
#define CELL_BYTES 4
/* Each kind of section has one column, and there are eight kinds. */
#define MAXIMUM_COLUMNS 8

/* The row of the unit, counting from 1; or 0. Packages have thousands of units at most, which is
 * too few to need the hash function. */
static uint64_t find_row(struct cursor ids, struct cursor rows, uint64_t unit_id)
{
    while (cursor_left(&ids) > 0) {
        uint64_t row = cursor_number(&rows, CELL_BYTES);
        if (cursor_number(&ids, ID_BYTES) == unit_id)
            return row;
    }
    return 0;
}

/* DEBUG_SECTION_COUNT for a section that is not needed. */
static enum debug_section section_of_column(uint64_t column_kind, uint64_t version)
{
    switch (column_kind) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_LOCLISTS:
        return version >= 5 ? DEBUG_LOCLISTS : DEBUG_LOC;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? DEBUG_RNGLISTS : DEBUG_SECTION_COUNT;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

bool package_find_unit(const struct debug_sections *package, uint64_t unit_id,
                       struct debug_sections *share)
{
    struct cursor index = package->bytes[DEBUG_CU_INDEX];
    uint64_t version = cursor_number(&index, CELL_BYTES);
    uint64_t column_count = cursor_number(&index, CELL_BYTES);
    uint64_t row_count = cursor_number(&index, CELL_BYTES);
    uint64_t slot_count = cursor_number(&index, CELL_BYTES);
    struct cursor ids = cursor_take(&index, slot_count * ID_BYTES);
    struct cursor rows = cursor_take(&index, slot_count * CELL_BYTES);
    uint64_t row = find_row(ids, rows, unit_id);
    if (row == 0 || row > row_count || column_count > MAXIMUM_COLUMNS)
        return false;

    uint64_t row_size = column_count * CELL_BYTES;
    struct cursor kinds = cursor_take(&index, row_size);
    struct cursor offsets = cursor_slice(index, (row - 1) * row_size, row_size);
    struct cursor sizes = cursor_slice(index, (row_count + row - 1) * row_size, row_size);
    for (uint64_t column = 0; column < column_count; column++) {
        enum debug_section section = section_of_column(cursor_number(&kinds, CELL_BYTES), version);
        uint64_t offset = cursor_number(&offsets, CELL_BYTES);
        uint64_t size = cursor_number(&sizes, CELL_BYTES);
        if (section != DEBUG_SECTION_COUNT)
            share->bytes[section] = cursor_slice(package->bytes[section], offset, size);
    }
    share->bytes[DEBUG_STR] = package->bytes[DEBUG_STR];
    return !sizes.failed;
}
