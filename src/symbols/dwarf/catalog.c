#include "symbols/dwarf/catalog.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/location.h"
#include "symbols/dwarf/types.h"
#include "symbols/dwarf/walk.h"

/* The state of a walk is the hash of the scope's qualified name, or one of these. */
#define FILE_SCOPE 1
#define PRIVATE_SCOPE 0 /* no other unit can name what is in it */

enum key_kind {
    UNIT_BY_HANDLE,
    VARIABLE_BY_ADDRESS,
    DECLARATION_BY_NAME,
    CLASS_BY_NAME,
};

struct reading {
    struct catalog *catalog;
    bool is_cpp;
};

void catalog_deinit(struct catalog *catalog)
{
    g_clear_pointer(&catalog->entries, g_array_unref);
    pair_map_deinit(&catalog->keys);
}

static bool has_key(const struct catalog *catalog, enum key_kind kind, uint64_t key)
{
    return pair_map_get(&catalog->keys, kind, key) != 0;
}

static void add(struct catalog *catalog, enum key_kind kind, uint64_t key, const Dwarf_Die *entry)
{
    if (has_key(catalog, kind, key))
        return;
    if (!catalog->entries)
        catalog->entries = g_array_new(false, false, sizeof(Dwarf_Die));
    g_array_append_vals(catalog->entries, entry, 1);
    pair_map_set(&catalog->keys, kind, key, catalog->entries->len);
}

static bool get(struct catalog *catalog, enum key_kind kind, uint64_t key, Dwarf_Die *entry)
{
    uint64_t number = pair_map_get(&catalog->keys, kind, key);
    if (number == 0)
        return false;
    *entry = g_array_index(catalog->entries, Dwarf_Die, number - 1);
    return units_are_intact(catalog->units, units_get(catalog->units, entry->cu));
}

static uint32_t extend_hash(uint32_t hash, const char *text)
{
    const uint32_t prime = 16777619;
    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * prime;
    return hash;
}

static const char *linked_name(Dwarf_Die *variable)
{
    return entry_string(variable, DW_AT_linkage_name) ?: entry_string(variable, DW_AT_name);
}

static void add_variable(struct catalog *catalog, Dwarf_Die *variable, uint32_t scope)
{
    uint64_t address = 0;
    if (location_fixed_address(catalog->units, variable, &address)) {
        add(catalog, VARIABLE_BY_ADDRESS, address, variable);
        return;
    }
    bool is_linked = scope == FILE_SCOPE || dwarf_hasattr(variable, DW_AT_linkage_name);
    if (is_linked && dwarf_hasattr(variable, DW_AT_external) && linked_name(variable))
        add(catalog, DECLARATION_BY_NAME, extend_hash(FILE_SCOPE, linked_name(variable)), variable);
}

static uint32_t inner_scope(uint32_t scope, Dwarf_Die *entry)
{
    const char *name = scope == PRIVATE_SCOPE ? NULL : entry_string(entry, DW_AT_name);
    if (!name)
        return PRIVATE_SCOPE;
    return extend_hash(scope == FILE_SCOPE ? scope : extend_hash(scope, "::"), name);
}

static bool read_entry(void *context, Dwarf_Die *entry, uint32_t *scope)
{
    const struct reading *reading = context;
    int tag = dwarf_tag(entry);
    if (tag == DW_TAG_variable) {
        add_variable(reading->catalog, entry, *scope);
        return false;
    }
    if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
        *scope = PRIVATE_SCOPE;
        return !dwarf_hasattr(entry, DW_AT_declaration);
    }
    if (tag != DW_TAG_namespace && !is_record_tag(tag))
        return false;
    *scope = inner_scope(*scope, entry);
    /* In C, two units may give one name to different types. */
    if (reading->is_cpp && *scope != PRIVATE_SCOPE && dwarf_hasattr(entry, DW_AT_byte_size))
        add(reading->catalog, CLASS_BY_NAME, *scope, entry);
    return true;
}

static void read_unit(struct catalog *catalog, Dwarf_Die root)
{
    if (has_key(catalog, UNIT_BY_HANDLE, (uintptr_t)root.cu))
        return;
    add(catalog, UNIT_BY_HANDLE, (uintptr_t)root.cu, &root);
    struct reading reading = {catalog, entry_is_cpp(&root)};
    walk_entries(&root, FILE_SCOPE, read_entry, &reading);
    units_limit_memory(catalog->units);
}

static void read_next_unit(struct catalog *catalog)
{
    Dwarf_Die root;
    uint8_t type = 0;
    catalog->has_read_all = dwarf_get_units(catalog->units->sections.dwarf, catalog->last_in_order,
                                            &catalog->last_in_order, NULL, &type, &root, NULL) != 0;
    if (catalog->has_read_all || !root.addr)
        return;
    if (type != DW_UT_skeleton && !dwarf_hasattr(&root, DW_AT_GNU_dwo_name)) {
        read_unit(catalog, root);
        return;
    }
    const struct unit *unit = units_get(catalog->units, root.cu);
    if (units_are_intact(catalog->units, unit))
        read_unit(catalog, unit->root);
}

static bool search(struct catalog *catalog, enum key_kind kind, uint64_t key, Dwarf_Die *entry)
{
    while (!has_key(catalog, kind, key) && !catalog->has_read_all)
        read_next_unit(catalog);
    return get(catalog, kind, key, entry);
}

static bool get_declaration(struct catalog *catalog, const struct table_symbol *symbol,
                            Dwarf_Die *variable)
{
    g_autofree char *name = g_strndup(symbol->name, strcspn(symbol->name, "@"));
    Dwarf_Die type;
    return !symbol->is_local &&
           get(catalog, DECLARATION_BY_NAME, extend_hash(FILE_SCOPE, name), variable) &&
           g_strcmp0(linked_name(variable), name) == 0 && type_of(variable, &type) &&
           type_size(type) == symbol->size;
}

bool catalog_find_variable_in(struct catalog *catalog, const struct table_symbol *symbol,
                              struct unit *unit, Dwarf_Die *variable)
{
    if (unit && units_are_intact(catalog->units, unit))
        read_unit(catalog, unit->root);
    return get(catalog, VARIABLE_BY_ADDRESS, symbol->address, variable) ||
           get_declaration(catalog, symbol, variable);
}

bool catalog_find_variable(struct catalog *catalog, const struct table_symbol *symbol,
                           struct unit *first, Dwarf_Die *variable)
{
    return catalog_find_variable_in(catalog, symbol, first, variable) ||
           search(catalog, VARIABLE_BY_ADDRESS, symbol->address, variable) ||
           get_declaration(catalog, symbol, variable);
}

void catalog_complete_type(struct catalog *catalog, Dwarf_Die *type)
{
    if (!is_record_tag(dwarf_tag(type)) || !dwarf_hasattr(type, DW_AT_declaration) ||
        !entry_is_cpp(type) || is_of_standard_library(catalog->units, *type))
        return;
    g_autofree char *name = type_name(catalog->units, *type);
    Dwarf_Die definition;
    if (!name || !search(catalog, CLASS_BY_NAME, extend_hash(FILE_SCOPE, name), &definition))
        return;
    g_autofree char *found_name = type_name(catalog->units, definition);
    if (g_strcmp0(name, found_name) == 0)
        *type = definition;
}
