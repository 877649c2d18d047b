#include "collect/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "collect/cgroup_mounts.h"

static bool is_group(const char *folder)
{
    struct statfs system;
    return g_file_test(folder, G_FILE_TEST_IS_DIR) && statfs(folder, &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

static char *find_in_hierarchy(const GArray *mounts, const char *controller, const char *path)
{
    const struct cgroup_mount *mount = cgroup_mounts_find(mounts, controller, path);
    g_autofree char *folder = mount ? cgroup_mount_folder(mount, path) : NULL;
    return folder && is_group(folder) ? g_steal_pointer(&folder) : NULL;
}

/* Version 1 has a hierarchy for each controller, and whoever makes a group in several of them puts
 * the same processes in all. */
static char *find_in_any_hierarchy(const GArray *mounts, const char *path)
{
    char *folder = find_in_hierarchy(mounts, NULL, path);
    for (guint i = 0; !folder && i < mounts->len; i++) {
        const char *options = g_array_index(mounts, struct cgroup_mount, i).options;
        const char *last_comma = strrchr(options, ',');
        folder = last_comma ? find_in_hierarchy(mounts, last_comma + 1, path) : NULL;
    }
    return folder;
}

static char *find_by_path(const char *name)
{
    g_autoptr(GArray) mounts = cgroup_mounts_read("/proc");
    /* NUMBER:CONTROLLERS:PATH */
    g_auto(GStrv) fields = g_strsplit(name, ":", 3);
    bool is_line = g_strv_length(fields) == 3 && g_ascii_isdigit(*name) && *fields[2] == '/';
    g_autofree char *path = g_canonicalize_filename(is_line ? fields[2] : name, "/");
    if (!is_line)
        return find_in_any_hierarchy(mounts, path);
    fields[1][strcspn(fields[1], ",")] = '\0';
    return find_in_hierarchy(mounts, *fields[1] ? fields[1] : NULL, path);
}

/* A path with ".." is how a group outside this namespace shows, and would be taken for one inside.
 */
static bool is_plain_path(const char *name)
{
    return *name && *name != '.' && !strstr(name, "/..");
}

char *cgroup_find(const char *name, GError **error)
{
    char *folder = is_group(name)        ? realpath(name, NULL)
                   : is_plain_path(name) ? find_by_path(name)
                                         : NULL;
    if (!folder)
        error_set(
            error,
            "'%s' is not a control group here; --cgroup takes a folder under /sys/fs/cgroup, or "
            "a path as /proc/PID/cgroup shows it",
            name);
    return folder;
}

static bool list_own_processes(const char *folder, GHashTable *pids)
{
    g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (char line[32]; fgets(line, sizeof line, file);) {
        /* One that is outside this PID namespace is listed as 0. */
        int pid = (int)strtol(line, NULL, 10);
        if (pid > 0)
            g_hash_table_add(pids, GINT_TO_POINTER(pid));
    }
    int failure = ferror(file) ? errno : 0;
    (void)fclose(file);
    errno = failure;
    return failure == 0;
}

unsigned cgroup_list_processes(const char *folder, GHashTable *pids)
{
    if (!list_own_processes(folder, pids))
        return 0;
    unsigned count = 1;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;
        g_autofree char *below = g_build_filename(folder, entry->d_name, NULL);
        count += cgroup_list_processes(below, pids);
    }
    if (listing)
        closedir(listing);
    return count;
}
