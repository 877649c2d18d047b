/* Where the hierarchies of control groups are mounted. The kernel gives both groups and mounts as
 * the reader's namespace sees them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct cgroup_mount {
    char *root; /* the group that it shows */
    char *folder;
    char *options; /* in version 1, these name its controllers */
    bool is_unified;
};

/* An array of them. `proc` is the folder of that file system. */
GArray *cgroup_mounts_read(const char *proc);
/* Whether `controller` is in a list with commas. */
bool cgroup_lists_controller(const char *list, const char *controller);

/* The mount that shows the group at `path` in the hierarchy of `controller` or, if that is NULL, in
 * the unified one. NULL if there is none. */
const struct cgroup_mount *cgroup_mounts_find(const GArray *mounts, const char *controller,
                                              const char *path);
/* The folder of a group that the mount shows, as a new string. */
char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path);
