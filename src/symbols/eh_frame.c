#include "symbols/eh_frame.h"

#include "base/cleanup.h"
#include "base/pair_map.h"
#include "symbols/cursor_extras.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define ENCODING_FORMAT_MASK 0x0f
#define ENCODING_BASE_MASK 0xf0

/* What is kept of a CIE: the encoding of addresses in the low byte, and these flags. */
#define CIE_SEEN 0x100
#define CIE_SIGNAL_FRAME 0x200

/* Bytes together with the address of the first, which pointers among them are relative to. */
struct placed_bytes {
    struct cursor bytes;
    uint64_t address;
    size_t pointer_size;
};

static uint64_t read_value(struct cursor *cursor, unsigned encoding, size_t pointer_size)
{
    switch (encoding & ENCODING_FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return cursor_number(cursor, pointer_size);
    case DW_EH_PE_uleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_udata4:
        return cursor_number(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed_number(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_number(cursor, 8);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static uint64_t read_address(const struct placed_bytes *place, struct cursor *cursor,
                             unsigned encoding)
{
    uint64_t here = place->address + (uint64_t)(cursor->position - place->bytes.position);
    uint64_t value = read_value(cursor, encoding, place->pointer_size);
    if ((encoding & ENCODING_BASE_MASK) == DW_EH_PE_pcrel)
        return here + value;
    if ((encoding & ENCODING_BASE_MASK) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return value;
}

static uint64_t read_cie(const Dwarf_CIE *cie, size_t pointer_size)
{
    uint64_t facts = CIE_SEEN;
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            facts |= cursor_number(&data, 1);
        else if (*letter == 'S')
            facts |= CIE_SIGNAL_FRAME;
        else if (*letter == 'L')
            cursor_number(&data, 1);
        else if (*letter == 'P')
            read_value(&data, (unsigned)cursor_number(&data, 1), pointer_size);
    }
    return data.failed ? 0 : facts;
}

static void add_fde(const struct placed_bytes *place, const Dwarf_FDE *fde, uint64_t cie,
                    struct range_table *ranges)
{
    struct cursor cursor = cursor_over(fde->start, (size_t)(fde->end - fde->start));
    uint64_t start = read_address(place, &cursor, (uint8_t)cie);
    uint64_t size = read_value(&cursor, (uint8_t)cie, place->pointer_size);
    /* A signal trampoline is returned to without having called, so its range starts a byte early
     * for the sake of unwinders that subtract one from every return address. */
    uint64_t entry_point = cie & CIE_SIGNAL_FRAME ? start + 1 : start;
    if (cie && !cursor.failed && start != 0)
        range_table_add(ranges, start, start + size, entry_point);
}

static struct placed_bytes locate(const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".eh_frame");
    struct placed_bytes place = {section.contents, section.header.sh_addr,
                                 gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT)};
    /* Without section headers, .eh_frame_hdr still points at it. */
    GElf_Phdr segment;
    for (int index = 0; !section.handle && gelf_getphdr(file->elf, index, &segment); index++) {
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        struct placed_bytes header = {elf_file_bytes_at(file, segment.p_vaddr), segment.p_vaddr,
                                      place.pointer_size};
        struct cursor pointer = cursor_from(header.bytes, 4);
        place.address =
            read_address(&header, &pointer, (unsigned)cursor_number_at(header.bytes, 1, 1));
        if (!pointer.failed)
            place.bytes = elf_file_bytes_at(file, place.address);
    }
    return place;
}

void eh_frame_read_ranges(const struct elf_file *file, struct range_table *ranges)
{
    struct placed_bytes place = locate(file);
    Elf_Data data = {.d_buf = (void *)place.bytes.position, .d_size = cursor_left(&place.bytes)};
    CLEANUP(pair_map_deinit) struct pair_map cies = {0};

    for (Dwarf_Off offset = 0, next = 0; offset < data.d_size; offset = next) {
        Dwarf_CFI_Entry entry;
        int result = dwarf_next_cfi(file->header.e_ident, &data, true, offset, &next, &entry);
        if (result > 0 || next <= offset)
            break;
        if (result < 0)
            continue;
        if (!dwarf_cfi_cie_p(&entry)) {
            add_fde(&place, &entry.fde, pair_map_get(&cies, entry.fde.CIE_pointer, 0), ranges);
            continue;
        }
        uint64_t cie = read_cie(&entry.cie, place.pointer_size);
        if (cie)
            pair_map_set(&cies, offset, 0, cie);
    }
    range_table_sort(ranges);
}
