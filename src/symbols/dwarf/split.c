#include "symbols/dwarf/split.h"

#include "symbols/cursor_extras.h"
#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/package.h"

void split_search_deinit(struct split_search *search)
{
    debug_sections_deinit(&search->package_sections);
    elf_file_close(search->package);
}

void split_unit_close(struct split_unit *unit)
{
    if (!unit)
        return;
    debug_sections_deinit(&unit->sections);
    elf_file_close(unit->own_file);
    g_free(unit);
}

static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/* Addresses, and before DWARF 5 ranges, stay in the linked file. Lending the unit its share of
 * them makes it readable by itself. */
static void lend_linked_sections(struct split_unit *unit, const struct split_search *search,
                                 Dwarf_Die *skeleton)
{
    const struct cursor *linked = search->linked_sections->bytes;
    uint64_t address_base =
        entry_number(skeleton, DW_AT_addr_base) ?: entry_number(skeleton, DW_AT_GNU_addr_base);
    unit->sections.bytes[DEBUG_ADDR] = cursor_from(linked[DEBUG_ADDR], address_base);
    unit->sections.bytes[DEBUG_RANGES] =
        cursor_from(linked[DEBUG_RANGES], entry_number(skeleton, DW_AT_GNU_ranges_base));
    dwarf_lowpc(skeleton, &unit->base_address);
}

/* Takes `unit`, whose sections have been read, and returns it if they hold the skeleton's half. */
static struct split_unit *match(struct split_unit *unit, const struct split_search *search,
                                Dwarf_Die *skeleton)
{
    lend_linked_sections(unit, search, skeleton);
    if (debug_sections_open(&unit->sections, true)) {
        uint8_t type = 0;
        for (Dwarf_CU *candidate = NULL;
             dwarf_get_units(unit->sections.dwarf, candidate, &candidate, NULL, &type, &unit->root,
                             NULL) == 0;) {
            if (type == DW_UT_split_compile && unit_id(candidate) == unit_id(skeleton->cu))
                return unit;
        }
    }
    split_unit_close(unit);
    return NULL;
}

static void read_sections(struct debug_sections *sections, const struct elf_file *file,
                          const struct split_search *search)
{
    debug_sections_read(sections, file, search->environment);
    debug_sections_read_locations(sections, file, search->environment);
}

static struct split_unit *open_file(struct split_search *search, Dwarf_Die *skeleton,
                                    const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "" : directory, name, NULL);
    struct elf_file *file = elf_file_open(path);
    if (!file)
        return NULL;
    struct split_unit *unit = g_new0(struct split_unit, 1);
    unit->source = unit->own_file = file;
    read_sections(&unit->sections, file, search);
    return match(unit, search, skeleton);
}

static struct elf_file *open_package_beside(const char *path)
{
    g_autofree char *package_path = g_strconcat(path, ".dwp", NULL);
    return elf_file_open(package_path);
}

static struct split_unit *open_packaged(struct split_search *search, Dwarf_Die *skeleton)
{
    if (!search->has_sought_package) {
        search->has_sought_package = true;
        search->package = open_package_beside(search->environment->path)
                              ?: open_package_beside(search->linked_file->path);
        if (search->package)
            read_sections(&search->package_sections, search->package, search);
    }
    struct debug_sections share = {0};
    if (!search->package || elf_file_was_overwritten_at_path(search->package) ||
        !package_find_unit(&search->package_sections, unit_id(skeleton->cu), &share))
        return NULL;
    struct split_unit *unit = g_new0(struct split_unit, 1);
    unit->source = search->package;
    unit->sections = share;
    return match(unit, search, skeleton);
}

struct split_unit *split_unit_open(struct split_search *search, Dwarf_Die *skeleton)
{
    const char *name =
        entry_string(skeleton, DW_AT_dwo_name) ?: entry_string(skeleton, DW_AT_GNU_dwo_name) ?: "";
    g_autofree char *base_name = g_path_get_basename(name);
    g_autofree char *beside = g_path_get_dirname(search->environment->path);

    struct split_unit *unit = open_packaged(search, skeleton);
    if (!unit)
        unit = open_file(search, skeleton, entry_string(skeleton, DW_AT_comp_dir) ?: beside, name);
    /* The build tree may have moved, or the files been copied along with the program. */
    if (!unit)
        unit = open_file(search, skeleton, beside, name);
    if (!unit)
        unit = open_file(search, skeleton, beside, base_name);
    if (!unit)
        environment_warn(search->environment,
                         "%s has lines but no inlined functions where its split debug information "
                         "(%s) is missing or from another build; build it again, or put the .dwo "
                         "files or %s.dwp beside it",
                         search->environment->module, name, search->environment->module);
    return unit;
}

/* Where a list of DWARF 5 starts in its section. */
static ptrdiff_t range_list_position(const struct split_unit *unit, Dwarf_Attribute *attribute,
                                     size_t offset_size)
{
    Dwarf_Word value = 0;
    if (dwarf_formudata(attribute, &value) != 0)
        return -1;
    if (dwarf_whatform(attribute) != DW_FORM_rnglistx)
        return (ptrdiff_t)value;
    uint64_t table = LISTS_HEADER_BYTES(offset_size);
    return (ptrdiff_t)(table + cursor_number_at(unit->sections.bytes[DEBUG_RNGLISTS],
                                                table + value * offset_size, offset_size));
}

/* libdw does not know the skeleton, so it would start every list with a base address of 0. */
ptrdiff_t split_unit_ranges(const struct split_unit *unit, Dwarf_Die *entry, ptrdiff_t position,
                            Dwarf_Addr *base, Dwarf_Addr *start, Dwarf_Addr *end)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, DW_AT_ranges, &attribute))
        return dwarf_ranges(entry, position, base, start, end);

    Dwarf_Half version = 0;
    uint8_t offset_size = 0;
    dwarf_cu_info(entry->cu, &version, NULL, NULL, NULL, NULL, NULL, &offset_size);
    if (position == 0 && version >= 5) {
        *base = unit->base_address;
        position = range_list_position(unit, &attribute, offset_size);
    }
    position = position < 0 ? position : dwarf_ranges(entry, position, base, start, end);
    /* An older list may be at position 0, but all its ranges are relative. */
    if (version < 5 && *base == 0) {
        *start += unit->base_address;
        *end += unit->base_address;
    }
    return position;
}
