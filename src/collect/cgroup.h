/* A control group, of version 1 or 2, and the processes in it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Its folder, as a new string. `name` is that, or a line of /proc/PID/cgroup, or the path in one.
 */
char *cgroup_find(const char *name, GError **error);

/* Adds the ids of the processes in it and below it to the set `pids`. Returns how many groups it
 * read; 0, with errno set, if it cannot read this one. */
unsigned cgroup_list_processes(const char *folder, GHashTable *pids);
