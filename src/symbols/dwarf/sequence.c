#include "symbols/dwarf/sequence.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/types.h"

/* Rust's Vec keeps its pointer five structures deep. */
#define MAXIMUM_WRAPPERS 8

struct layout {
    const char *start;
    const char *limit;
    bool limit_is_count; /* or else a pointer past the last element */
};

static const struct layout layouts[] = {
    {"_M_start", "_M_finish", false}, /* libstdc++ */
    {"__begin_", "__end_", false},    /* libc++ */
    {"data_ptr", "length", true},     /* a slice */
    {"buf", "len", true},             /* a Vec */
};

/* Adds the member's offset to `offset`. */
static bool find_member(Dwarf_Die *record, const char *name, uint64_t *offset, Dwarf_Die *type)
{
    Dwarf_Die member;
    for (bool found = entry_first_child(record, &member); found; found = entry_next(&member)) {
        uint64_t start = 0;
        if (g_strcmp0(entry_string(&member, DW_AT_name), name) == 0 &&
            member_place(&member, &start, type)) {
            *offset += start;
            return true;
        }
    }
    return false;
}

static bool unwrap_rust_pointer(Dwarf_Die type, uint64_t *offset)
{
    for (int depth = 0; depth < MAXIMUM_WRAPPERS && is_record_tag(type_peel(&type)); depth++) {
        Dwarf_Die wrapper = type;
        if (!find_member(&wrapper, "inner", offset, &type) &&
            !find_member(&wrapper, "ptr", offset, &type) &&
            !find_member(&wrapper, "pointer", offset, &type))
            return false;
    }
    return is_pointer_tag(type_peel(&type));
}

/* A Vec's pointer is to bytes. */
static bool find_vec_element(Dwarf_Die *record, Dwarf_Die *element)
{
    Dwarf_Die entry;
    bool found =
        g_str_has_prefix(dwarf_diename(record) ?: "", "Vec<") && entry_first_child(record, &entry);
    while (found && dwarf_tag(&entry) != DW_TAG_template_type_parameter)
        found = entry_next(&entry);
    return found && type_of(&entry, element);
}

static bool find_elements(Dwarf_Die *record, const char *name, uint64_t *offset, Dwarf_Die *element)
{
    Dwarf_Die type;
    if (!find_member(record, name, offset, &type))
        return false;
    if (is_pointer_tag(type_peel(&type)))
        return type_of(&type, element);
    return find_vec_element(record, element) && unwrap_rust_pointer(type, offset);
}

bool sequence_read(Dwarf_Die *record, const struct value *value, uint64_t offset,
                   const struct memory *memory, struct sequence *sequence)
{
    for (const struct layout *layout = layouts; layout < layouts + G_N_ELEMENTS(layouts);
         layout++) {
        uint64_t start_offset = offset;
        uint64_t limit_offset = offset;
        Dwarf_Die limit_type;
        if (!find_member(record, layout->limit, &limit_offset, &limit_type) ||
            !find_elements(record, layout->start, &start_offset, &sequence->element))
            continue;
        uint64_t start = 0;
        uint64_t limit = 0;
        bool is_known = value_read(value, memory, start_offset, sizeof start, &start) &&
                        value_read(value, memory, limit_offset, sizeof limit, &limit);
        uint64_t size = layout->limit_is_count ? limit * type_size(sequence->element)
                                               : MAX(limit, start) - start;
        sequence->runtime_address = start;
        sequence->size = is_known ? size : 0;
        return true;
    }
    return false;
}
