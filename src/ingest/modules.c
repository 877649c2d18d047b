#include "ingest/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "ingest/file_time.h"

enum {
    /* Enough for the tools of a build to stay open between their runs, while a test suite with
     * thousands of programs does not fill the recorder's memory. */
    IDLE_FILE_LIMIT = 64
};

static void close_file(struct module *module)
{
    g_clear_pointer(&module->access_finder, access_finder_destroy);
    g_clear_pointer(&module->binary, binary_destroy);
    close_fd(&module->fd);
}

struct access_finder *module_access_finder(struct module *module)
{
    if (module->binary && !module->access_finder)
        module->access_finder = access_finder_create(module->binary);
    return module->access_finder;
}

static void module_destroy(void *pointer)
{
    struct module *module = pointer;
    close_file(module);
    g_free(module->path);
    g_bytes_unref(module->build_id);
    g_bytes_unref(module->image);
    g_free(module);
}

static struct module *add_module(struct modules *modules, const char *identity,
                                 enum module_kind kind, const char *path)
{
    struct module *module = g_new(struct module, 1);
    *module = (struct module){.kind = kind, .path = g_strdup(path), .fd = -1};
    g_hash_table_insert(modules->by_identity, g_strdup(identity), module);
    return module;
}

void modules_init(struct modules *modules, struct naming *naming)
{
    *modules = (struct modules){
        .naming = naming,
        .by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_destroy),
    };
    modules->kernel = add_module(modules, "kernel", MODULE_KERNEL, "[kernel]");
    modules->anonymous = add_module(modules, "anonymous", MODULE_ANONYMOUS, "[anonymous]");
    modules->unknown = add_module(modules, "unknown", MODULE_UNKNOWN, "[unknown]");
    modules->probes = add_module(modules, "probes", MODULE_UNKNOWN, "[uprobes]");
}

void modules_deinit(struct modules *modules)
{
    g_hash_table_unref(modules->by_identity);
}

static void adopt_file(struct module *module, int fd, struct binary *binary)
{
    module->fd = fd;
    module->binary = binary;
    module->modified_ns = file_modified_ns(fd);
    const uint8_t *build_id = NULL;
    size_t size = binary ? binary_build_id(binary, &build_id) : 0;
    if (size > 0 && !module->build_id)
        module->build_id = g_bytes_new(build_id, size);
}

/* All 64-bit processes have the same vdso, so the recorder's own will do. */
static struct module *find_vdso(struct modules *modules)
{
    struct module *module = g_hash_table_lookup(modules->by_identity, "vdso");
    if (module)
        return module;
    module = add_module(modules, "vdso", MODULE_VDSO, "[vdso]");
    const Elf64_Ehdr *image = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (!image || fd < 0)
        return module;
    size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
    module->image = g_bytes_new_static(image, size);
    if (write(fd, image, size) == (ssize_t)size) {
        struct binary *binary = binary_create(fd);
        adopt_file(module, steal_fd(&fd), binary);
    }
    return module;
}

static bool is_mapped_file(const struct mapping_report *mapping, const struct stat *status,
                           const struct binary *binary)
{
    if (mapping->build_id.size > 0) {
        const uint8_t *build_id = NULL;
        return binary && binary_build_id(binary, &build_id) == mapping->build_id.size &&
               memcmp(build_id, mapping->build_id.data, mapping->build_id.size) == 0;
    }
    int64_t modified_ago_ns = g_get_real_time() * (int64_t)NS_PER_US - status_modified_ns(status);
    bool modified_since = (uint64_t)modified_ago_ns < monotonic_ns() - mapping->time_ns;
    return status->st_ino == mapping->inode && !(binary && modified_since);
}

static bool try_path(struct module *module, const struct mapping_report *mapping, const char *path)
{
    /* Opening a device or a FIFO could have effects, or block. */
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return false;
    struct binary *binary = binary_create(fd);
    if (!is_mapped_file(mapping, &status, binary)) {
        g_clear_pointer(&binary, binary_destroy);
        return false;
    }
    adopt_file(module, steal_fd(&fd), binary);
    return true;
}

char *mapping_report_link(const struct mapping_report *mapping)
{
    return g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
                           mapping->address, mapping->address + mapping->size);
}

/* The links in /proc reach a file that is deleted or in another mount namespace, but only while the
 * process lives, and the first only with privilege. */
static void open_file(struct module *module, const struct mapping_report *mapping)
{
    g_autofree char *mapped = mapping_report_link(mapping);
    g_autofree char *in_its_root = g_strdup_printf("/proc/%u/root%s", mapping->pid, module->path);
    g_autofree char *program = g_strdup_printf("/proc/%u/exe", mapping->pid);
    const char *paths[] = {module->path, mapped, in_its_root, program};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (try_path(module, mapping, paths[i]))
            return;
    }
}

static void leave_idle_queue(struct modules *modules, struct module *module)
{
    if (module->idle_link.data)
        g_queue_unlink(&modules->idle, &module->idle_link);
    module->idle_link.data = NULL;
}

static void retire_file(struct modules *modules, struct module *module)
{
    if (module->open_for_naming)
        naming_close_module(modules->naming, module->id);
    module->open_for_naming = false;
    leave_idle_queue(modules, module);
    close_file(module);
}

static char *describe_identity(const struct mapping_report *mapping, const char *path)
{
    GString *identity = g_string_new(NULL);
    for (size_t i = 0; i < mapping->build_id.size; i++)
        g_string_append_printf(identity, "%02x", mapping->build_id.data[i]);
    /* Without a build id, only its time says that a file still holds what it did. */
    struct stat status;
    if (mapping->build_id.size == 0 && stat(path, &status) == 0)
        g_string_append_printf(identity, "%" PRId64, status_modified_ns(&status));
    g_string_append_printf(identity, " %" PRIu64 " %" PRIu64 " %s", mapping->inode,
                           mapping->inode_generation, path);
    return g_string_free(identity, false);
}

static struct module *find_file(struct modules *modules, const struct mapping_report *mapping)
{
    g_autofree char *path = g_strdup(mapping->path);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    g_autofree char *identity = describe_identity(mapping, path);

    struct module *module = g_hash_table_lookup(modules->by_identity, identity);
    if (!module)
        module = add_module(modules, identity, MODULE_FILE, path);
    if (module->binary && file_modified_ns(module->fd) != module->modified_ns)
        retire_file(modules, module);
    if (module->fd < 0)
        open_file(module, mapping);
    return module;
}

struct module *modules_find(struct modules *modules, const struct mapping_report *mapping)
{
    const char *path = mapping->path;
    if (strcmp(path, "[vdso]") == 0 && mapping->address > UINT32_MAX)
        return find_vdso(modules);
    if (strcmp(path, modules->probes->path) == 0)
        return modules->probes;
    if (path[0] != '/' || g_str_has_prefix(path, "//") || g_str_has_prefix(path, "/dev/zero") ||
        g_str_has_prefix(path, "/anon_hugepage"))
        return modules->anonymous;
    return find_file(modules, mapping);
}

void modules_retain(struct modules *modules, struct module *module)
{
    module->mapping_count++;
    leave_idle_queue(modules, module);
}

void modules_release(struct modules *modules, struct module *module)
{
    if (--module->mapping_count > 0 || module->kind != MODULE_FILE || module->fd < 0)
        return;
    module->idle_link.data = module;
    g_queue_push_tail_link(&modules->idle, &module->idle_link);
    if (modules->idle.length > IDLE_FILE_LIMIT)
        retire_file(modules, g_queue_peek_head(&modules->idle));
}
