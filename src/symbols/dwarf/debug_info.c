#include "symbols/dwarf/debug_info.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/frame_name.h"
#include "symbols/dwarf/global_name.h"
#include "symbols/dwarf/identity.h"
#include "symbols/dwarf/types.h"
#include "symbols/dwarf/walk.h"

struct debug_info {
    struct units units;
    struct identities identities;
    struct catalog catalog;
    struct string_table *strings;
    bool is_readable;
    /* Both lead to the offset of a unit's root. .debug_aranges is quick to read, but clang writes
     * none, so an address that it lacks has all units asked for their ranges. */
    struct range_table listed_units;
    struct range_table scanned_units;
    bool has_scanned_units;
    bool used_split_files;
};

struct scope_reading {
    struct debug_info *info;
    struct unit *unit;
    struct code_map *map;
};

static void add_unit_range(const struct debug_info *info, struct range_table *table, uint64_t start,
                           uint64_t end, Dwarf_Off root_offset)
{
    if (elf_file_is_code(info->units.code_file, start))
        range_table_add(table, start, end, root_offset);
}

static void read_listed_units(struct debug_info *info)
{
    Dwarf_Aranges *ranges = NULL;
    size_t count = 0;
    if (dwarf_getaranges(info->units.sections.dwarf, &ranges, &count) != 0)
        return;
    for (size_t index = 0; index < count; index++) {
        Dwarf_Addr start = 0;
        Dwarf_Word size = 0;
        Dwarf_Off root_offset = 0;
        if (dwarf_getarangeinfo(dwarf_onearange(ranges, index), &start, &size, &root_offset) == 0)
            add_unit_range(info, &info->listed_units, start, start + size, root_offset);
    }
    range_table_sort(&info->listed_units);
}

static void scan_units(struct debug_info *info)
{
    Dwarf_CU *handle = NULL;
    Dwarf_Die root;
    int status = 0;
    while ((status = dwarf_get_units(info->units.sections.dwarf, handle, &handle, NULL, NULL, &root,
                                     NULL)) == 0) {
        units_limit_memory(&info->units);
        /* The root of a unit of unknown version is zeroed. */
        if (!root.addr)
            units_warn_of_damage(&info->units);
        for (struct entry_range range = {0}; root.addr && unit_next_range(NULL, &root, &range);)
            add_unit_range(info, &info->scanned_units, range.start, range.end,
                           dwarf_dieoffset(&root));
    }
    if (status < 0)
        units_warn_of_damage(&info->units);
    range_table_sort(&info->scanned_units);
    info->has_scanned_units = true;
}

struct debug_info *debug_info_create(struct environment *environment,
                                     const struct elf_file *code_file,
                                     const struct elf_file *debug_file,
                                     struct string_table *strings)
{
    struct debug_info *info = g_new0(struct debug_info, 1);
    info->strings = strings;
    info->identities = (struct identities){&info->units, strings};
    info->catalog = (struct catalog){&info->units};
    info->is_readable = units_init(&info->units, environment, code_file, debug_file);
    if (info->is_readable)
        read_listed_units(info);
    else
        units_warn_of_damage(&info->units);
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    range_table_deinit(&info->listed_units);
    range_table_deinit(&info->scanned_units);
    catalog_deinit(&info->catalog);
    identities_deinit(&info->identities);
    units_deinit(&info->units);
    g_free(info);
}

static struct unit *find_unit(struct debug_info *info, uint64_t address)
{
    const struct range *range = range_table_find(&info->listed_units, address);
    if (!range && !info->has_scanned_units)
        scan_units(info);
    if (!range)
        range = range_table_find(&info->scanned_units, address);
    Dwarf_Die root;
    if (!range || !dwarf_offdie(info->units.sections.dwarf, range->value, &root))
        return NULL;
    return units_get(&info->units, root.cu);
}

/* GCC splits a function in two and may inline the parts back together. The second then looks like
 * a recursive call from the line on which the function is declared. */
static bool is_part_of_caller(const struct code_map *map, const struct code_scope *scope)
{
    if (scope->caller == NO_SCOPE)
        return false;
    const struct code_scope *caller = &g_array_index(map->scopes, struct code_scope, scope->caller);
    return scope->call_line == scope->function.line &&
           memcmp(&caller->function, &scope->function, sizeof scope->function) == 0;
}

/* Replaces *caller by the entry's own scope. False if none of its code is in the stretch. */
static bool add_scope(const struct scope_reading *reading, Dwarf_Die *entry, uint32_t *caller)
{
    struct code_map *map = reading->map;
    uint32_t index = map->scopes->len;
    bool has_code = false;
    for (struct entry_range range = {0}; unit_next_range(reading->unit, entry, &range);)
        has_code |= code_map_add_span(map, range.start, range.end, index);
    if (!has_code)
        return false;

    struct debug_info *info = reading->info;
    Dwarf_Attribute attribute;
    struct code_scope scope = {
        .function = identities_get(&info->identities, entry),
        .caller = *caller,
        .call_file =
            units_file(&info->units, dwarf_attr(entry, DW_AT_call_file, &attribute), info->strings),
        .call_line = (uint32_t)entry_number(entry, DW_AT_call_line),
    };
    if (is_part_of_caller(map, &scope))
        scope = g_array_index(map->scopes, struct code_scope, scope.caller);
    g_array_append_val(map->scopes, scope);
    *caller = index;
    return true;
}

static bool visit_inlined_call(void *context, Dwarf_Die *entry, uint32_t *caller)
{
    int tag = dwarf_tag(entry);
    if (tag == DW_TAG_inlined_subroutine)
        return add_scope(context, entry, caller);
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool has_usable_names(const struct debug_info *info, struct unit *unit)
{
    /* An assembler writes an entry for each alias. The symbol table knows which to prefer. */
    return !info->units.lacks_shared_file && dwarf_srclang(&unit->root) != DW_LANG_Mips_Assembler;
}

void debug_info_describe(struct debug_info *info, struct code_map *map)
{
    struct unit *unit = info->is_readable ? find_unit(info, map->address) : NULL;
    if (!unit)
        return;
    info->used_split_files |= unit->split != NULL;
    if (!units_are_intact(&info->units, unit))
        return;
    units_limit_memory(&info->units);
    if (unit->lines)
        line_table_fill(unit->lines, info->units.code_file, map, info->strings);

    struct scope_reading reading = {info, unit, map};
    Dwarf_Die function;
    uint32_t scope = NO_SCOPE;
    if (has_usable_names(info, unit) &&
        units_find_function(&info->units, unit, map->address, &function) &&
        add_scope(&reading, &function, &scope) &&
        !walk_entries(&function, scope, visit_inlined_call, &reading))
        units_warn_of_damage(&info->units);
}

struct data_name debug_info_name_global(struct debug_info *info, const struct table_symbol *symbol,
                                        uint64_t address, uint64_t user_address)
{
    if (!info->is_readable || info->units.lacks_shared_file)
        return global_name_by_symbol(symbol, address);
    struct unit *first = user_address ? find_unit(info, user_address) : NULL;
    return global_name_by_type(&info->catalog, symbol, address, first);
}

struct data_name debug_info_name_through_frame(struct debug_info *info,
                                               const struct frame_state *state, uint32_t line,
                                               const GArray *globals, const struct memory *memory,
                                               struct sought_word word)
{
    struct unit *unit = info->is_readable ? find_unit(info, state->address) : NULL;
    if (!unit || !units_are_intact(&info->units, unit) || !has_usable_names(info, unit))
        return (struct data_name){0};
    units_limit_memory(&info->units);
    struct frame frame = {&info->units, state, memory};
    g_autoptr(GArray) variables = frame_variables(&frame, unit, line);
    for (guint i = 0; i < globals->len; i++) {
        const struct table_symbol *symbol = &g_array_index(globals, struct table_symbol, i);
        struct frame_variable global = {.value =
                                            value_in_memory(symbol->address + state->load_bias)};
        Dwarf_Die entry;
        if (catalog_find_variable_in(&info->catalog, symbol, unit, &entry) &&
            type_of(&entry, &global.type)) {
            global.name = dwarf_diename(&entry);
            g_array_append_val(variables, global);
        }
    }
    return frame_name(&info->catalog, variables, memory, word);
}

bool debug_info_used_split_files(const struct debug_info *info)
{
    return info->used_split_files;
}
