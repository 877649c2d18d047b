#include "ingest/address_space.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/units.h"

static struct mapping *mapping_at(const struct address_space *space, guint index)
{
    return &g_array_index(space->mappings, struct mapping, index);
}

void address_space_init(struct address_space *space, struct modules *modules)
{
    space->modules = modules;
    space->mappings = g_array_new(false, false, sizeof(struct mapping));
}

void address_space_deinit(struct address_space *space)
{
    address_space_clear(space);
    g_array_unref(space->mappings);
}

void address_space_clear(struct address_space *space)
{
    for (guint i = 0; i < space->mappings->len; i++)
        modules_release(space->modules, mapping_at(space, i)->module);
    g_array_set_size(space->mappings, 0);
}

static void insert(struct address_space *space, guint index, struct mapping mapping)
{
    modules_retain(space->modules, mapping.module);
    g_array_insert_val(space->mappings, index, mapping);
}

void address_space_inherit(struct address_space *space, const struct address_space *parent)
{
    for (guint i = 0; i < parent->mappings->len; i++)
        insert(space, i, *mapping_at(parent, i));
}

static guint first_ending_after(const struct address_space *space, uint64_t address)
{
    guint low = 0;
    for (guint high = space->mappings->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (mapping_at(space, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Splits the mapping that straddles `address`. Returns the index of the first one from there on. */
static guint split_at(struct address_space *space, uint64_t address)
{
    guint index = first_ending_after(space, address);
    if (index == space->mappings->len || mapping_at(space, index)->start >= address)
        return index;
    struct mapping upper = *mapping_at(space, index);
    upper.file_offset += address - upper.start;
    upper.start = address;
    mapping_at(space, index)->end = address;
    insert(space, index + 1, upper);
    return index + 1;
}

static bool is_same_code(const struct mapping *first, const struct mapping *second)
{
    return first->module == second->module &&
           (first->module->kind == MODULE_ANONYMOUS ||
            first->start - first->file_offset == second->start - second->file_offset);
}

bool address_space_map(struct address_space *space, const struct mapping_report *report,
                       uint64_t layout)
{
    struct mapping added = {
        .start = report->address,
        .end = report->address + report->size,
        .file_offset = report->file_offset,
        .module = modules_find(space->modules, report),
    };
    /* A probed function returns to its first byte, and a caller is looked for one byte before. */
    if (added.module == space->modules->probes)
        added = (struct mapping){added.start - 1, added.end, 0, added.module};
    guint index = split_at(space, added.start);
    guint count = split_at(space, added.end) - index;
    insert(space, index, added);

    bool displaced = false;
    for (guint i = index + 1; i <= index + count; i++) {
        const struct mapping *old = mapping_at(space, i);
        if (layout != 0 && old->used_in_layout == layout) {
            displaced = displaced || !is_same_code(old, &added);
            mapping_at(space, index)->used_in_layout = layout;
        }
        modules_release(space->modules, old->module);
    }
    g_array_remove_range(space->mappings, index + 1, count);
    return displaced;
}

bool mappings_list(uint32_t pid, void (*visit)(void *context, const struct listed_mapping *mapping),
                   void *context)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || !*text)
        return false;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    for (char **line = lines; *line; line++) {
        struct mapping_report report = {.pid = pid, .time_ns = monotonic_ns()};
        uint64_t end = 0;
        char permissions[5];
        unsigned major = 0;
        unsigned minor = 0;
        int path_start = 0;
        // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
        if (sscanf(*line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
                   &report.address, &end, permissions, &report.file_offset, &major, &minor,
                   &report.inode, &path_start) != 7)
            continue;
        report.size = end - report.address;
        report.path = *line + path_start;
        visit(context, &(struct listed_mapping){report, makedev(major, minor),
                                                permissions[2] == 'x', permissions[3] == 's'});
    }
    return true;
}

static void map_if_code(void *space, const struct listed_mapping *mapping)
{
    if (mapping->is_code)
        address_space_map(space, &mapping->report, 0);
}

bool address_space_read(struct address_space *space, uint32_t pid)
{
    struct address_space listed;
    address_space_init(&listed, space->modules);
    bool is_read = mappings_list(pid, map_if_code, &listed);
    address_space_deinit(is_read ? space : &listed);
    if (is_read)
        *space = listed;
    return is_read;
}

struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_address)
{
    guint index = first_ending_after(space, runtime_address);
    if (index == space->mappings->len || mapping_at(space, index)->start > runtime_address)
        return NULL;
    return mapping_at(space, index);
}

struct mapping *address_space_find_before(const struct address_space *space,
                                          uint64_t runtime_address)
{
    guint limit = first_ending_after(space, runtime_address);
    limit += address_space_find(space, runtime_address) != NULL;
    for (guint index = limit; index-- > 0;) {
        if (mapping_at(space, index)->module->kind == MODULE_FILE)
            return mapping_at(space, index);
    }
    return NULL;
}

uint64_t mapping_module_address(const struct mapping *mapping, uint64_t runtime_address)
{
    if (mapping->module->kind == MODULE_ANONYMOUS)
        return runtime_address;
    uint64_t address = runtime_address - mapping->start + mapping->file_offset;
    if (mapping->module->binary)
        binary_address_of(mapping->module->binary, address, &address);
    return address;
}
