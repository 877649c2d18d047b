#include "symbols/dwarf/types.h"

#include "symbols/dwarf/attributes.h"

/* Real chains of typedefs, arrays or scopes have a dozen links. More than this is a cycle. */
#define MAXIMUM_LINKS 64

bool type_of(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), type))
        return false;
    entry_follow(type, DW_AT_signature);
    return true;
}

static bool is_qualifier_tag(int tag)
{
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
           tag == DW_TAG_atomic_type;
}

bool is_record_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_pointer_tag(int tag)
{
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

int type_peel(Dwarf_Die *type)
{
    for (int link = 0; link < MAXIMUM_LINKS; link++) {
        int tag = dwarf_tag(type);
        if (tag != DW_TAG_typedef && !is_qualifier_tag(tag))
            return tag;
        if (!type_of(type, type))
            break;
    }
    return 0;
}

bool type_is_integer(Dwarf_Die type)
{
    int tag = type_peel(&type);
    uint64_t encoding = entry_number(&type, DW_AT_encoding);
    return tag == DW_TAG_enumeration_type || encoding == DW_ATE_signed ||
           encoding == DW_ATE_unsigned;
}

static uint64_t element_count(Dwarf_Die *subrange)
{
    Dwarf_Attribute attribute;
    Dwarf_Word last = 0;
    if (dwarf_formudata(dwarf_attr(subrange, DW_AT_upper_bound, &attribute), &last) == 0)
        return last + 1;
    return entry_number(subrange, DW_AT_count);
}

bool type_array_shape(Dwarf_Die *array, struct array_shape *shape)
{
    shape->dimension_count = 0;
    Dwarf_Die subrange;
    for (bool found = entry_first_child(array, &subrange); found; found = entry_next(&subrange)) {
        if (shape->dimension_count == MAXIMUM_DIMENSIONS ||
            entry_number(&subrange, DW_AT_lower_bound) != 0)
            return false;
        shape->counts[shape->dimension_count++] = element_count(&subrange);
    }
    return shape->dimension_count > 0 && !entry_is_fortran(array) &&
           type_of(array, &shape->element);
}

uint64_t type_size(Dwarf_Die type)
{
    uint64_t count = 1;
    for (int link = 0; link < MAXIMUM_LINKS; link++) {
        int tag = type_peel(&type);
        if (is_pointer_tag(tag))
            return count * sizeof(uint64_t);
        struct array_shape shape;
        if (tag != DW_TAG_array_type || !type_array_shape(&type, &shape))
            return count * entry_number(&type, DW_AT_byte_size);
        for (size_t index = 0; index < shape.dimension_count; index++)
            count *= shape.counts[index];
        type = shape.element;
    }
    return 0;
}

static bool move_to_parent(struct units *units, Dwarf_Die *entry)
{
    entry_follow(entry, DW_AT_abstract_origin);
    entry_follow(entry, DW_AT_specification);
    Dwarf_Die parent;
    if (!units_find_parent(units, entry, &parent))
        return false;
    *entry = parent;
    return true;
}

/* Such as std::__1 and std::_V2, which nobody writes. */
static bool is_versioning_namespace(Dwarf_Die *scope, const char *name)
{
    return dwarf_tag(scope) == DW_TAG_namespace && name[0] == '_' &&
           dwarf_hasattr(scope, DW_AT_export_symbols);
}

static char *qualified_name(struct units *units, Dwarf_Die entry, const char *own_name)
{
    GString *name = g_string_new(own_name);
    for (int link = 0; link < MAXIMUM_LINKS && move_to_parent(units, &entry) &&
                       dwarf_tag(&entry) != DW_TAG_subprogram;
         link++) {
        const char *part = dwarf_diename(&entry);
        if (part && !is_versioning_namespace(&entry, part))
            g_string_prepend(g_string_prepend(name, "::"), part);
    }
    return g_string_free(name, false);
}

char *type_name(struct units *units, Dwarf_Die type)
{
    for (int link = 0; link < MAXIMUM_LINKS && is_qualifier_tag(dwarf_tag(&type)); link++) {
        if (!type_of(&type, &type))
            return NULL;
    }
    const char *name = dwarf_diename(&type);
    return name && is_record_tag(dwarf_tag(&type)) ? qualified_name(units, type, name)
                                                   : g_strdup(name);
}

bool is_of_standard_library(struct units *units, Dwarf_Die entry)
{
    static const char *const cpp_namespaces[] = {"std", "__gnu_cxx", NULL};
    static const char *const rust_crates[] = {"std", "core", "alloc", NULL};
    bool is_rust = entry_language(&entry) == DW_LANG_Rust;
    for (int link = 0; link < MAXIMUM_LINKS && move_to_parent(units, &entry); link++)
        continue;
    /* Only Rust's tuples, slices and boxes are in no crate. */
    if (dwarf_tag(&entry) != DW_TAG_namespace)
        return is_rust;
    return g_strv_contains(is_rust ? rust_crates : cpp_namespaces, dwarf_diename(&entry) ?: "");
}

static bool member_offset(Dwarf_Die *member, uint64_t *offset)
{
    Dwarf_Attribute attribute;
    *offset = 0;
    return !dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
           dwarf_formudata(&attribute, offset) == 0;
}

bool member_place(Dwarf_Die *entry, uint64_t *offset, Dwarf_Die *type)
{
    int tag = dwarf_tag(entry);
    return (tag == DW_TAG_member || tag == DW_TAG_inheritance) &&
           !dwarf_hasattr(entry, DW_AT_declaration) && !dwarf_hasattr(entry, DW_AT_bit_size) &&
           member_offset(entry, offset) && type_of(entry, type);
}

static const char *selector(Dwarf_Die *record, bool is_standard, Dwarf_Die *member)
{
    const char *name = entry_string(member, DW_AT_name);
    if (!name)
        return NULL;
    if (entry_language(record) != DW_LANG_Rust)
        return is_standard && name[0] == '_' ? NULL : name;
    bool is_tuple = g_str_has_prefix(dwarf_diename(record) ?: "", "(");
    if (is_standard && !is_tuple)
        return NULL;
    return g_str_has_prefix(name, "__") && g_ascii_isdigit(name[2]) ? name + 2 : name;
}

bool member_append_selector(Dwarf_Die *record, bool is_standard, Dwarf_Die *member,
                            char *expression, size_t capacity)
{
    const char *name = selector(record, is_standard, member);
    if (!name)
        return true;
    g_strlcat(expression, ".", capacity);
    return g_strlcat(expression, name, capacity) < capacity;
}
