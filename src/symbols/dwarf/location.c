#include "symbols/dwarf/location.h"

#include "symbols/cursor_extras.h"
#include "symbols/dwarf/attributes.h"

#define ADDRESS_BYTES 8
/* Before DWARF 5, the size of an expression in a list, and of a range in a split unit's list. */
#define OLD_EXPRESSION_SIZE_BYTES 2
#define OLD_RANGE_SIZE_BYTES 4

/* What decoding needs to know of a unit. */
struct source {
    const struct debug_sections *sections;
    Dwarf_Die root;
    const struct split_unit *split; /* or NULL */
    Dwarf_Half version;
    uint8_t offset_size;
};

struct list_entry {
    uint64_t base;
    uint64_t start;
    uint64_t end;
    struct cursor expression;
};

static bool find_source(struct units *units, Dwarf_CU *handle, struct source *source)
{
    uint8_t address_size = 0;
    if (!dwarf_cu_die(handle, &source->root, &source->version, NULL, &address_size,
                      &source->offset_size, NULL, NULL))
        return false;
    bool is_linked = dwarf_cu_getdwarf(handle) == units->sections.dwarf;
    source->split = is_linked ? NULL : units_get(units, handle)->split;
    source->sections = source->split ? &source->split->sections : &units->sections;
    return address_size == ADDRESS_BYTES && (is_linked || source->split);
}

static uint64_t read_indexed_address(struct source *source, struct cursor *bytes)
{
    uint64_t base = source->split ? 0 : entry_number(&source->root, DW_AT_addr_base);
    struct cursor table = cursor_from(source->sections->bytes[DEBUG_ADDR],
                                      base + cursor_varint(bytes) * ADDRESS_BYTES);
    uint64_t address = cursor_number(&table, ADDRESS_BYTES);
    if (table.failed)
        cursor_fail(bytes);
    return address;
}

/* False for an operation whose operands are not known. */
static bool read_operands(struct source *source, struct cursor *bytes, Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_addr:
        operation->number = cursor_number(bytes, ADDRESS_BYTES);
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        *operation = (Dwarf_Op){DW_OP_addr, read_indexed_address(source, bytes)};
        return true;
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned rank = operation->atom - DW_OP_const1u;
        size_t size = (size_t)1 << rank / 2;
        operation->number =
            rank % 2 ? (uint64_t)cursor_signed_number(bytes, size) : cursor_number(bytes, size);
        return true;
    }
    case DW_OP_constu:
    case DW_OP_plus_uconst:
    case DW_OP_regx:
    case DW_OP_piece:
        operation->number = cursor_varint(bytes);
        return true;
    case DW_OP_consts:
    case DW_OP_fbreg:
    case DW_OP_breg0 ... DW_OP_breg31:
        operation->number = (uint64_t)cursor_signed_varint(bytes);
        return true;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
    case DW_OP_implicit_value:
        /* Not evaluated, but the pieces beside it may be. */
        cursor_bytes(bytes, cursor_varint(bytes));
        return true;
    case DW_OP_deref:
    case DW_OP_dup ... DW_OP_over:
    case DW_OP_swap ... DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_lit0 ... DW_OP_reg31:
    case DW_OP_call_frame_cfa:
    case DW_OP_stack_value:
        return true;
    default:
        return false;
    }
}

static bool decode(struct source *source, struct cursor bytes, struct location *location)
{
    for (location->count = 0; cursor_left(&bytes) > 0; location->count++) {
        if (location->count == MAXIMUM_LOCATION_OPERATIONS)
            return false;
        Dwarf_Op *operation = &location->operations[location->count];
        *operation = (Dwarf_Op){.atom = (uint8_t)cursor_number(&bytes, 1)};
        if (!read_operands(source, &bytes, operation))
            return false;
    }
    return !bytes.failed && location->count > 0;
}

/* Each of these two reads one entry, which may have no range, and is false at the list's end. */
static bool read_address_pair(struct cursor *list, struct list_entry *entry)
{
    uint64_t first = cursor_number(list, ADDRESS_BYTES);
    uint64_t second = cursor_number(list, ADDRESS_BYTES);
    if (first == UINT64_MAX) {
        entry->base = second;
        return true;
    }
    entry->start = entry->base + first;
    entry->end = entry->base + second;
    entry->expression = cursor_take(list, cursor_number(list, OLD_EXPRESSION_SIZE_BYTES));
    return first != 0 || second != 0;
}

static bool read_tagged_entry(struct source *source, struct cursor *list, struct list_entry *entry)
{
    bool is_old = source->version < 5;
    switch (cursor_number(list, 1)) {
    case DW_LLE_base_addressx:
        entry->base = read_indexed_address(source, list);
        return true;
    case DW_LLE_base_address:
        entry->base = cursor_number(list, ADDRESS_BYTES);
        return true;
    case DW_LLE_startx_endx:
        entry->start = read_indexed_address(source, list);
        entry->end = read_indexed_address(source, list);
        break;
    case DW_LLE_startx_length:
        entry->start = read_indexed_address(source, list);
        entry->end = entry->start +
                     (is_old ? cursor_number(list, OLD_RANGE_SIZE_BYTES) : cursor_varint(list));
        break;
    case DW_LLE_offset_pair:
        entry->start = entry->base + cursor_varint(list);
        entry->end = entry->base + cursor_varint(list);
        break;
    case DW_LLE_start_end:
        entry->start = cursor_number(list, ADDRESS_BYTES);
        entry->end = cursor_number(list, ADDRESS_BYTES);
        break;
    case DW_LLE_start_length:
        entry->start = cursor_number(list, ADDRESS_BYTES);
        entry->end = entry->start + cursor_varint(list);
        break;
    default:
        return false;
    }
    entry->expression = cursor_take(list, is_old ? cursor_number(list, OLD_EXPRESSION_SIZE_BYTES)
                                                 : cursor_varint(list));
    return true;
}

/* libdw would check the number against a section that it may not have been given. */
static uint64_t list_reference(const struct source *source, const Dwarf_Attribute *attribute)
{
    struct cursor entries = source->sections->bytes[DEBUG_INFO];
    struct cursor value = cursor_from(entries, (uint64_t)(attribute->valp - entries.position));
    return attribute->form == DW_FORM_loclistx ? cursor_varint(&value)
                                               : cursor_number(&value, source->offset_size);
}

static struct cursor find_list(struct source *source, const Dwarf_Attribute *attribute)
{
    struct cursor lists = source->sections->bytes[source->version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS];
    uint64_t reference = list_reference(source, attribute);
    if (attribute->form != DW_FORM_loclistx)
        return cursor_from(lists, reference);
    Dwarf_Attribute base;
    struct cursor table = cursor_from(lists, dwarf_attr(&source->root, DW_AT_loclists_base, &base)
                                                 ? list_reference(source, &base)
                                                 : LISTS_HEADER_BYTES(source->offset_size));
    return cursor_from(
        table, cursor_number_at(table, reference * source->offset_size, source->offset_size));
}

static bool search_list(struct source *source, struct cursor list, uint64_t address,
                        struct location *location)
{
    struct list_entry entry = {0};
    if (source->split)
        entry.base = source->split->base_address;
    else
        dwarf_lowpc(&source->root, &entry.base);
    bool is_tagged = source->version >= 5 || source->split;
    while (
        (is_tagged ? read_tagged_entry(source, &list, &entry) : read_address_pair(&list, &entry)) &&
        !list.failed) {
        if (entry.start <= address && address < entry.end)
            return decode(source, entry.expression, location);
    }
    return false;
}

static bool is_list(const Dwarf_Attribute *attribute)
{
    return attribute->form == DW_FORM_sec_offset || attribute->form == DW_FORM_loclistx ||
           attribute->form == DW_FORM_data4;
}

static bool decode_block(struct units *units, Dwarf_Attribute *attribute, struct location *location)
{
    Dwarf_Block block;
    struct source source;
    return dwarf_formblock(attribute, &block) == 0 && find_source(units, attribute->cu, &source) &&
           decode(&source, cursor_over(block.data, block.length), location);
}

bool location_at(struct units *units, Dwarf_Die *entry, unsigned name, uint64_t address,
                 struct location *location)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, name, &attribute))
        return false;
    if (!is_list(&attribute))
        return decode_block(units, &attribute, location);
    debug_sections_read_locations(&units->sections, units->debug_file, units->environment);
    struct source source;
    return find_source(units, attribute.cu, &source) &&
           search_list(&source, find_list(&source, &attribute), address, location);
}

bool location_fixed_address(struct units *units, Dwarf_Die *variable, uint64_t *address)
{
    Dwarf_Attribute attribute;
    struct location location;
    if (!dwarf_attr(variable, DW_AT_location, &attribute) || is_list(&attribute) ||
        !decode_block(units, &attribute, &location) || location.count != 1 ||
        location.operations[0].atom != DW_OP_addr)
        return false;
    *address = location.operations[0].number;
    return true;
}
