#include "collect/cgroup_mounts.h"

#include <string.h>

bool cgroup_lists_controller(const char *list, const char *controller)
{
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    return g_strv_contains((const char *const *)names, controller);
}

/* ID PARENT DEVICE ROOT FOLDER OPTIONS... - TYPE SOURCE OPTIONS */
static void add_mount(GArray *mounts, const char *line)
{
    const char *separator = strstr(line, " - cgroup");
    if (!separator)
        return;
    g_auto(GStrv) place = g_strsplit(line, " ", 0);
    g_auto(GStrv) system = g_strsplit(separator + strlen(" - "), " ", 0);
    if (g_strv_length(place) < 5 || g_strv_length(system) < 3)
        return;
    struct cgroup_mount mount = {g_strcompress(place[3]), g_strcompress(place[4]),
                                 g_strdup(system[2]), strcmp(system[0], "cgroup2") == 0};
    g_array_append_val(mounts, mount);
}

static void clear_mount(void *element)
{
    struct cgroup_mount *mount = element;
    g_free(mount->root);
    g_free(mount->folder);
    g_free(mount->options);
}

GArray *cgroup_mounts_read(const char *proc)
{
    GArray *mounts = g_array_new(false, false, sizeof(struct cgroup_mount));
    g_array_set_clear_func(mounts, clear_mount);
    g_autofree char *path = g_build_filename(proc, "self/mountinfo", NULL);
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line; line++)
        add_mount(mounts, *line);
    return mounts;
}

static bool is_at_or_below(const char *path, const char *top)
{
    return g_str_has_prefix(path, top) && (path[strlen(top)] == '/' || path[strlen(top)] == '\0');
}

/* What follows the mount's folder in the group's; NULL if the mount does not show the group. */
static const char *path_in_mount(const struct cgroup_mount *mount, const char *path)
{
    const char *root = strcmp(mount->root, "/") == 0 ? "" : mount->root;
    if (!is_at_or_below(path, root) || is_at_or_below(path + strlen(root), "/.."))
        return NULL;
    return strcmp(path, "/") == 0 ? "" : path + strlen(root);
}

static bool has_hierarchy(const struct cgroup_mount *mount, const char *controller)
{
    return controller ? !mount->is_unified && cgroup_lists_controller(mount->options, controller)
                      : mount->is_unified;
}

/* The one that shows the most ancestors, and of equals the last, which may cover the others. */
const struct cgroup_mount *cgroup_mounts_find(const GArray *mounts, const char *controller,
                                              const char *path)
{
    const struct cgroup_mount *best = NULL;
    for (guint i = 0; i < mounts->len; i++) {
        const struct cgroup_mount *mount = &g_array_index(mounts, struct cgroup_mount, i);
        if (has_hierarchy(mount, controller) && path_in_mount(mount, path) &&
            (!best || strlen(mount->root) <= strlen(best->root)))
            best = mount;
    }
    return best;
}

char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path)
{
    return g_strconcat(mount->folder, path_in_mount(mount, path), NULL);
}
