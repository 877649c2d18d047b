#include "collect/topology.h"

#include <stdbool.h>
#include <unistd.h>

#include "base/pair_map.h"
#include "recording/records.h"

/* The number that the file begins with, or -1. */
static int64_t read_number(const char *folder, int cpu, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/cpu%d/topology/%s", folder, cpu, name);
    g_autofree char *text = NULL;
    bool is_read = g_file_get_contents(path, &text, NULL, NULL) && g_ascii_isdigit(*text);
    return is_read ? g_ascii_strtoll(text, NULL, 10) : -1;
}

GArray *topology_read(const char *folder, int cpu_count)
{
    GArray *records = g_array_new(false, false, sizeof(struct cpu_record));
    struct pair_map cores = {0};
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        /* The kernel's own core_id repeats from one socket or die to the next. */
        int64_t first_sibling = read_number(folder, cpu, "thread_siblings_list");
        int64_t socket = read_number(folder, cpu, "physical_package_id");
        if (first_sibling < 0 || socket < 0)
            continue;
        struct cpu_record record = {(uint32_t)cpu,
                                    pair_map_number(&cores, (uint64_t)first_sibling, 0) - 1,
                                    (uint32_t)socket};
        g_array_append_val(records, record);
    }
    pair_map_deinit(&cores);
    return records;
}

GArray *topology_of_machine(void)
{
    return topology_read("/sys/devices/system/cpu", (int)sysconf(_SC_NPROCESSORS_CONF));
}
