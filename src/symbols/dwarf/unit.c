#include "symbols/dwarf/unit.h"

#include "symbols/debug_search.h"
#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/walk.h"

#include <sys/resource.h>

/* The kernel maps 64 KiB of a file for each fault, so this lets about 32 MiB become resident. */
#define FAULTS_BETWEEN_RELEASES 512

/* An entry that can be part of a qualified name. libdw knows no way from an entry to its parent. */
struct scope {
    uint32_t offset; /* in its unit */
    uint32_t parent; /* an index, or NO_SCOPE */
};

struct indexing {
    struct units *units;
    struct unit *unit;
};

static void unit_destroy(void *pointer)
{
    struct unit *unit = pointer;
    line_table_destroy(unit->lines);
    split_unit_close(unit->split);
    g_clear_pointer(&unit->scopes, g_array_unref);
    range_table_deinit(&unit->functions);
    g_free(unit);
}

static bool open_sections(struct debug_sections *sections, const struct elf_file *file,
                          struct environment *environment)
{
    debug_sections_read(sections, file, environment);
    /* A file from dwz may hold nothing but strings, and libdw wants more than that. */
    if (cursor_left(&sections->bytes[DEBUG_LINE]) == 0)
        sections->bytes[DEBUG_LINE] = cursor_over("", 1);
    return debug_sections_open(sections, false);
}

bool units_init(struct units *units, struct environment *environment,
                const struct elf_file *code_file, const struct elf_file *debug_file)
{
    units->environment = environment;
    units->code_file = code_file;
    units->debug_file = debug_file;
    units->split_search = (struct split_search){environment, debug_file, &units->sections};
    units->opened = g_ptr_array_new_with_free_func(unit_destroy);
    units->by_handle = g_hash_table_new(NULL, NULL);
    if (!open_sections(&units->sections, debug_file, environment))
        return false;
    units->shared_file = find_shared_debug_file(environment, debug_file);
    if (units->shared_file &&
        open_sections(&units->shared_sections, units->shared_file, environment))
        dwarf_setalt(units->sections.dwarf, units->shared_sections.dwarf);
    else
        units->lacks_shared_file = elf_file_has_section(debug_file, ".gnu_debugaltlink");
    /* DWARF 5's own kind of shared file, which is not read. */
    if (elf_file_has_section(debug_file, ".debug_sup")) {
        units->lacks_shared_file = true;
        units_warn_of_damage(units);
    }
    return true;
}

void units_deinit(struct units *units)
{
    g_hash_table_unref(units->by_handle);
    g_ptr_array_unref(units->opened);
    split_search_deinit(&units->split_search);
    debug_sections_deinit(&units->sections);
    debug_sections_deinit(&units->shared_sections);
    elf_file_close(units->shared_file);
}

void units_warn_of_damage(struct units *units)
{
    environment_warn(units->environment,
                     "the debug information in %s is damaged or of an unknown kind, so lines and "
                     "inlined functions may be missing; build or install it again",
                     units->debug_file->path);
}

static struct line_table *open_lines(struct units *units, Dwarf_Die *root)
{
    Dwarf *owner = dwarf_cu_getdwarf(root->cu);
    const struct debug_sections *sections =
        owner == units->sections.dwarf ? &units->sections : &units->shared_sections;
    if (owner != sections->dwarf || !dwarf_hasattr(root, DW_AT_stmt_list))
        return NULL;
    struct line_table *lines = line_table_create(sections, entry_number(root, DW_AT_stmt_list),
                                                 entry_string(root, DW_AT_comp_dir));
    if (!lines)
        units_warn_of_damage(units);
    return lines;
}

struct unit *units_get(struct units *units, Dwarf_CU *handle)
{
    struct unit *unit = g_hash_table_lookup(units->by_handle, handle);
    if (unit)
        return unit;
    unit = g_new0(struct unit, 1);
    g_ptr_array_add(units->opened, unit);
    g_hash_table_insert(units->by_handle, handle, unit);

    uint8_t type = 0;
    dwarf_cu_info(handle, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    dwarf_cu_die(handle, &unit->root, NULL, NULL, NULL, NULL, NULL, NULL);
    unit->lines = open_lines(units, &unit->root);
    if (type == DW_UT_skeleton || dwarf_hasattr(&unit->root, DW_AT_GNU_dwo_name))
        unit->split = split_unit_open(&units->split_search, &unit->root);
    if (unit->split) {
        unit->root = unit->split->root;
        g_hash_table_insert(units->by_handle, unit->root.cu, unit);
    }
    return unit;
}

bool units_are_intact(const struct units *units, const struct unit *unit)
{
    if (!elf_file_was_overwritten_at_path(units->shared_file) &&
        !(unit->split && elf_file_was_overwritten_at_path(unit->split->source)))
        return true;
    environment_warn_overwritten(units->environment);
    return false;
}

bool unit_next_range(const struct unit *unit, Dwarf_Die *entry, struct entry_range *range)
{
    if (unit && unit->split)
        range->position = split_unit_ranges(unit->split, entry, range->position, &range->base,
                                            &range->start, &range->end);
    else
        range->position =
            dwarf_ranges(entry, range->position, &range->base, &range->start, &range->end);
    return range->position > 0;
}

static void index_function(const struct indexing *indexing, Dwarf_Die *function, uint32_t offset)
{
    for (struct entry_range range = {0}; unit_next_range(indexing->unit, function, &range);) {
        if (elf_file_is_code(indexing->units->code_file, range.start))
            range_table_add(&indexing->unit->functions, range.start, range.end, offset);
    }
}

static bool index_entry(void *context, Dwarf_Die *entry, uint32_t *parent)
{
    const struct indexing *indexing = context;
    struct scope scope = {.offset = (uint32_t)dwarf_cuoffset(entry), .parent = *parent};
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        index_function(indexing, entry, scope.offset);
        break;
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        break;
    case DW_TAG_lexical_block:
        return true;
    default:
        return false;
    }
    *parent = indexing->unit->scopes->len;
    g_array_append_val(indexing->unit->scopes, scope);
    return true;
}

void units_limit_memory(struct units *units)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    long fault_count = usage.ru_minflt + usage.ru_majflt;
    if (fault_count - units->fault_count_at_release < FAULTS_BETWEEN_RELEASES)
        return;
    units->fault_count_at_release = fault_count;

    elf_file_release_pages(units->debug_file);
    debug_sections_release_pages(&units->sections);
    debug_sections_release_pages(&units->shared_sections);
    elf_file_release_pages(units->shared_file);
    elf_file_release_pages(units->split_search.package);
    for (size_t index = 0; index < units->opened->len; index++) {
        const struct unit *unit = g_ptr_array_index(units->opened, index);
        if (unit->split)
            elf_file_release_pages(unit->split->own_file);
    }
}

static void index_unit(struct units *units, struct unit *unit)
{
    if (unit->scopes)
        return;
    unit->scopes = g_array_new(false, false, sizeof(struct scope));
    struct indexing indexing = {units, unit};
    if (!walk_entries(&unit->root, NO_SCOPE, index_entry, &indexing))
        units_warn_of_damage(units);
    range_table_sort(&unit->functions);
}

static bool entry_at(struct unit *unit, uint64_t offset, Dwarf_Die *entry)
{
    Dwarf_Off unit_offset = dwarf_dieoffset(&unit->root) - dwarf_cuoffset(&unit->root);
    return dwarf_offdie(dwarf_cu_getdwarf(unit->root.cu), unit_offset + offset, entry) != NULL;
}

bool units_find_function(struct units *units, struct unit *unit, uint64_t address,
                         Dwarf_Die *function)
{
    index_unit(units, unit);
    const struct range *range = range_table_find(&unit->functions, address);
    return range && entry_at(unit, range->value, function);
}

static int compare_scopes(const void *left_pointer, const void *right_pointer)
{
    const struct scope *left = left_pointer;
    const struct scope *right = right_pointer;
    return (left->offset > right->offset) - (left->offset < right->offset);
}

bool units_find_parent(struct units *units, Dwarf_Die *entry, Dwarf_Die *parent)
{
    struct unit *unit = units_get(units, entry->cu);
    index_unit(units, unit);
    struct scope wanted = {.offset = (uint32_t)dwarf_cuoffset(entry)};
    guint index = 0;
    if (!g_array_binary_search(unit->scopes, &wanted, compare_scopes, &index))
        return false;
    uint32_t parent_index = g_array_index(unit->scopes, struct scope, index).parent;
    return parent_index != NO_SCOPE &&
           entry_at(unit, g_array_index(unit->scopes, struct scope, parent_index).offset, parent);
}

uint32_t units_file(struct units *units, Dwarf_Attribute *attribute, struct string_table *strings)
{
    Dwarf_Word index = 0;
    if (!attribute || dwarf_formudata(attribute, &index) != 0)
        return 0;
    struct line_table *lines = units_get(units, attribute->cu)->lines;
    return lines ? line_header_file(&lines->header, index, strings) : 0;
}
