#include "collect/machine.h"

#include <glib.h>
#include <gnu/libc-version.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collect/topology.h"
#include "recording/records.h"

long machine_setting(const char *name, long fallback)
{
    g_autofree char *path = g_strconcat("/proc/sys/", name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(g_strdelimit(path, ".", '/'), &text, NULL, NULL)
               ? strtol(text, NULL, 10)
               : fallback;
}

/* A library's file has its version in its name. Any but these may be the user's own. */
static int add_library(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *text)
{
    static const char *const prefixes[] = {"libbpf.",  "libcapstone.", "libdw-",  "libelf-",
                                           "libglib-", "libZydis.",    "libzstd."};
    char path[PATH_MAX];
    if (!realpath(library->dlpi_name, path))
        return 0;
    const char *name = strrchr(path, '/') + 1;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            g_string_append_printf(text, "Library: %s\n", name);
    }
    return 0;
}

static void add_versions(GString *text)
{
    struct utsname kernel = {0};
    uname(&kernel);
    g_autofree char *distribution = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_string_append_printf(text, "Weft: %s\nKernel: %s %s\nDistribution: %s\nLibrary: glibc %s\n",
                           WEFT_VERSION, kernel.release, kernel.machine, distribution ?: "unknown",
                           gnu_get_libc_version());
    dl_iterate_phdr(add_library, text);
}

/* The first of each kind. Other lines may have a serial number. */
static void add_cpu_model(GString *text)
{
    static const char *const keys[] = {"model name", "CPU implementer", "CPU part"};
    g_autofree char *table = NULL;
    if (!g_file_get_contents("/proc/cpuinfo", &table, NULL, NULL))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *line = strstr(table, keys[i]);
        const char *value = line ? strchr(line, ':') : NULL;
        if (value)
            g_string_append_printf(text, "Processor's %s%.*s\n", keys[i], (int)strcspn(value, "\n"),
                                   value);
    }
}

static void add_topology(GString *text)
{
    g_autoptr(GArray) cpus = topology_of_machine();
    g_autoptr(GHashTable) cores = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) sockets = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < cpus->len; i++) {
        const struct cpu_record *cpu = &g_array_index(cpus, struct cpu_record, i);
        g_hash_table_add(cores, GUINT_TO_POINTER(cpu->core));
        g_hash_table_add(sockets, GUINT_TO_POINTER(cpu->socket));
    }
    g_string_append_printf(text, "Sockets: %u\nCores: %u\nCPUs: %ld online of %ld\n",
                           g_hash_table_size(sockets), g_hash_table_size(cores),
                           sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_NPROCESSORS_CONF));
    g_string_append_printf(text, "Memory: %ld MiB in pages of %d KiB\n",
                           sysconf(_SC_PHYS_PAGES) * getpagesize() >> 20, getpagesize() >> 10);
}

static void add_settings(GString *text)
{
    static const char *const names[] = {
        "kernel.perf_event_paranoid", "kernel.perf_event_max_sample_rate",
        "kernel.perf_event_mlock_kb", "kernel.unprivileged_bpf_disabled",
        "kernel.yama.ptrace_scope",   "kernel.kptr_restrict"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        long value = machine_setting(names[i], LONG_MIN);
        if (value != LONG_MIN)
            g_string_append_printf(text, "%s: %ld\n", names[i], value);
    }
}

char *machine_describe(void)
{
    GString *text = g_string_new(NULL);
    add_versions(text);
    add_cpu_model(text);
    add_topology(text);
    add_settings(text);
    return g_string_free(text, false);
}
