#include "collect/kernel/heap_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/perf_event.h"
#include "runtimes/origin.h"
#include "symbols/probe_places.h"

#define UPROBE_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"

enum {
    PROBE_LIMIT = 256, /* an allocator takes about 20 */
    ON_RETURN = 1,     /* in a probe's configuration */
};

struct allocator_function {
    const char *name;
    size_t argument_count;
    const char *on_entry; /* the names of BPF programs */
    const char *on_return;
};

/* Whatever frees comes first, so that no block of a running process is seen to come but not to go.
 * No function here may throw, since an exception cannot pass a probe on its return. */
static const struct allocator_function functions[] = {
    {"free", 1, "on_free"},
    {"free_sized", 1, "on_free"},
    {"free_aligned_sized", 1, "on_free"},
    {"dallocx", 1, "on_free"},
    {"sdallocx", 1, "on_free"},
    {"rallocx", 1, "on_free"},
    {"realloc", 2, "on_realloc", "on_allocated"},
    {"malloc", 1, "on_malloc", "on_allocated"},
    {"valloc", 1, "on_malloc", "on_allocated"},
    {"calloc", 2, "on_calloc", "on_allocated"},
    {"memalign", 2, "on_memalign", "on_allocated"},
    {"aligned_alloc", 2, "on_memalign", "on_allocated"},
    {"posix_memalign", 3, "on_posix_memalign", "on_allocated_in_place"},
    {"_Znwm"}, /* operator new, which is only looked for */
};

enum {
    FUNCTION_COUNT = G_N_ELEMENTS(functions)
};

struct heap_probes {
    const struct probes *skeleton;
    pid_t pid;
    uint32_t event_type;
    /* A BPF map that holds the perf events. Closing one takes a tenth of a second, but the kernel
     * closes those of a map in the background. */
    int holder;
    uint32_t count;
    GPtrArray *paths;       /* of the files that are probed, without links */
    char *with_its_own_new; /* the name of one of them, or NULL */
};

static bool attach(struct heap_probes *probes, int file, uint64_t file_offset, uint64_t config,
                   const char *program_name)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    const struct bpf_program *program =
        bpf_object__find_program_by_name(probes->skeleton->obj, program_name);
    struct perf_event_attr attributes = {.type = probes->event_type,
                                         .config = config,
                                         .uprobe_path = (uintptr_t)path,
                                         .probe_offset = file_offset};
    AUTO_CLOSE int event = perf_event_open(attributes, probes->pid, -1);
    uint32_t index = probes->count++;
    return event >= 0 && bpf_map_update_elem(probes->holder, &index, &event, BPF_ANY) == 0 &&
           ioctl(event, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(program)) == 0;
}

static bool attach_function(struct heap_probes *probes, int file, uint64_t file_offset,
                            const struct allocator_function *function)
{
    return (!function->on_return ||
            attach(probes, file, file_offset, ON_RETURN, function->on_return)) &&
           attach(probes, file, file_offset, 0, function->on_entry);
}

static bool is_alias(const struct probe_place *places, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (places[i].file_offset == places[index].file_offset)
            return true;
    }
    return false;
}

static bool defines(const struct probe_place *places, const char *name)
{
    size_t index = 0;
    while (strcmp(functions[index].name, name) != 0)
        index++;
    return places[index].file_offset;
}

static bool attach_allocator(struct heap_probes *probes, int fd, const struct elf_file *file,
                             GError **error)
{
    struct probe_place places[FUNCTION_COUNT];
    for (size_t i = 0; i < FUNCTION_COUNT; i++)
        places[i] = (struct probe_place){functions[i].name, functions[i].argument_count};
    probe_places_find(file, places, FUNCTION_COUNT);
    if (!defines(places, "malloc") || !defines(places, "free"))
        return true;

    g_ptr_array_add(probes->paths, g_strdup(file->path));
    g_autofree char *name = g_path_get_basename(file->path);
    if (defines(places, "_Znwm") && origin_has_allocator(name) && !probes->with_its_own_new)
        probes->with_its_own_new = g_strdup(name);
    for (size_t i = 0; i < FUNCTION_COUNT; i++) {
        if (places[i].file_offset && functions[i].on_entry && !is_alias(places, i) &&
            !attach_function(probes, fd, places[i].file_offset, &functions[i]))
            return error_set_system(error, errno, "--heap cannot probe %s in %s%s",
                                    functions[i].name, file->path,
                                    geteuid() ? " without root" : "");
    }
    return true;
}

static bool is_probed(const struct heap_probes *probes, const char *path)
{
    return g_ptr_array_find_with_equal_func(probes->paths, path, g_str_equal, NULL);
}

/* A file's name is that which the kernel gives its mappings. */
static bool attach_file(struct heap_probes *probes, const char *path, GError **error)
{
    AUTO_CLOSE int fd =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *name = g_file_read_link(link, NULL);
    if (name && g_str_has_suffix(name, DELETED_SUFFIX))
        name[strlen(name) - strlen(DELETED_SUFFIX)] = '\0';
    g_autoptr(ElfFile) file =
        name && !is_probed(probes, name) ? elf_file_from_fd(fd, name, NULL) : NULL;
    return !file || attach_allocator(probes, fd, file, error);
}

static bool attach_files(struct heap_probes *probes, const GPtrArray *paths, GError **error)
{
    g_autofree char *type = NULL;
    if (!g_file_get_contents(UPROBE_TYPE_PATH, &type, NULL, NULL))
        return error_set(error, "--heap needs a kernel with uprobes (CONFIG_UPROBE_EVENTS)");
    probes->event_type = (uint32_t)g_ascii_strtoull(type, NULL, 10);
    probes->holder = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "heap_probes", sizeof(uint32_t),
                                    sizeof(int), PROBE_LIMIT, NULL);
    if (probes->holder < 0)
        return error_set_system(error, errno, "--heap cannot make a BPF map");
    for (guint i = 0; i < paths->len; i++) {
        if (!attach_file(probes, paths->pdata[i], error))
            return false;
    }
    return probes->paths->len > 0 ||
           error_set(error, "--heap finds no malloc and free among the symbols of process %d",
                     probes->pid);
}

struct heap_probes *heap_probes_create(const struct probes *skeleton, pid_t pid,
                                       const GPtrArray *paths, GError **error)
{
    struct heap_probes *probes = g_new(struct heap_probes, 1);
    *probes = (struct heap_probes){skeleton, pid, .holder = -1,
                                   .paths = g_ptr_array_new_with_free_func(g_free)};
    if (attach_files(probes, paths, error))
        return probes;
    heap_probes_destroy(probes);
    return NULL;
}

void heap_probes_destroy(struct heap_probes *probes)
{
    close_fd(&probes->holder);
    g_ptr_array_unref(probes->paths);
    g_free(probes->with_its_own_new);
    g_free(probes);
}

static void append_name(GString *list, const char *name)
{
    g_string_append_printf(list, "%s%s", list->len ? " and " : "", name);
}

static void note_about(struct ingest *ingest, const char *file_name, const char *text)
{
    g_autofree char *note = g_strconcat(file_name, text, NULL);
    ingest_add_note(ingest, note);
}

void heap_probes_note(const struct heap_probes *probes, struct ingest *ingest)
{
    g_autoptr(GString) probed = g_string_new(NULL);
    g_autoptr(GString) missed = g_string_new(NULL);
    g_autoptr(GList) modules = g_hash_table_get_values(ingest->modules.by_identity);
    for (const GList *link = modules; link; link = link->next) {
        const struct module *module = link->data;
        g_autofree char *name = g_path_get_basename(module->path);
        if (is_probed(probes, module->path))
            append_name(probed, name);
        else if (origin_has_allocator(name))
            append_name(missed, name);
    }
    allocations_note(ingest, probed->str);
    if (missed->len)
        note_about(ingest, missed->str,
                   " was loaded but not probed, so its blocks have no allocation site. Record the "
                   "program that uses it directly, or attach to that with -p.");
    if (probes->with_its_own_new)
        note_about(ingest, probes->with_its_own_new,
                   " has an operator new of its own, which cannot be probed safely. Blocks from "
                   "`new` have no allocation site.");
}
