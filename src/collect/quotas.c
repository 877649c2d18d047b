#include "collect/quotas.h"

#include <glib.h>
#include <string.h>

#include "base/units.h"
#include "collect/cgroup_mounts.h"

enum {
    MILLICPUS_PER_CPU = 1000,
    /* PF_EXITING, among a task's flags. */
    TASK_IS_EXITING = 0x4,
    /* In /proc/PID/stat, counted from the one after the name. */
    FLAGS_FIELD = 6,
};

struct group {
    bool is_unified;
    bool is_current;
    bool has_baseline;
    uint64_t throttled_ns;
    uint32_t quota_millicpus;
};

struct quotas {
    char *proc;
    GArray *mounts;     /* struct cgroup_mount */
    GHashTable *groups; /* folder -> struct group */
};

/* NULL if it cannot be read. */
static char *read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *text = NULL;
    /* Without the copy, gcc 12 takes the result for a pointer to `text` itself. */
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strdup(text) : NULL;
}

struct quotas *quotas_create(const char *proc)
{
    struct quotas *quotas = g_new(struct quotas, 1);
    *quotas = (struct quotas){
        .proc = g_strdup(proc),
        .mounts = cgroup_mounts_read(proc),
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    return quotas;
}

void quotas_destroy(struct quotas *quotas)
{
    g_hash_table_unref(quotas->groups);
    g_array_unref(quotas->mounts);
    g_free(quotas->proc);
    g_free(quotas);
}

static void mark_with_ancestors(struct quotas *quotas, const char *path, bool is_unified)
{
    const struct cgroup_mount *mount =
        cgroup_mounts_find(quotas->mounts, is_unified ? NULL : "cpu", path);
    if (!mount)
        return;
    g_autofree char *folder = cgroup_mount_folder(mount, path);
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount->folder);
         end = strrchr(folder, '/')) {
        *end = '\0';
        struct group *group = g_hash_table_lookup(quotas->groups, folder);
        if (!group) {
            group = g_new0(struct group, 1);
            g_hash_table_insert(quotas->groups, g_strdup(folder), group);
        }
        group->is_unified = is_unified;
        group->is_current = true;
    }
}

static bool is_exiting(const char *process)
{
    g_autofree char *status = read_text(process, "stat");
    const char *name_end = status ? strrchr(status, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 1 : "", " ", FLAGS_FIELD + 3);
    return g_strv_length(fields) <= FLAGS_FIELD + 1 ||
           g_ascii_strtoull(fields[FLAGS_FIELD + 1], NULL, 10) & TASK_IS_EXITING;
}

/* The group that has the process's CPU controller; NULL if the process is gone. */
static char *group_of(const struct quotas *quotas, pid_t pid, bool *is_unified)
{
    g_autofree char *process = g_strdup_printf("%s/%d", quotas->proc, pid);
    g_autofree char *text = read_text(process, "cgroup");
    /* Version 1 shows a process that is ending in the root group. */
    if (!text || is_exiting(process))
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    const char *unified_path = NULL;
    for (char **line = lines; *line; line++) {
        /* NUMBER:CONTROLLERS:PATH */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        *is_unified = false;
        if (g_strv_length(fields) == 3 && cgroup_lists_controller(fields[1], "cpu"))
            return g_strdup(fields[2]);
        if (g_str_has_prefix(*line, "0::"))
            unified_path = *line + strlen("0::");
    }
    *is_unified = true;
    return g_strdup(unified_path);
}

static void find_current_groups(struct quotas *quotas, const pid_t *pids, size_t count)
{
    bool found_any = false;
    for (size_t i = 0; i < count; i++) {
        bool is_unified = false;
        g_autofree char *path = group_of(quotas, pids[i], &is_unified);
        if (!path)
            continue;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, quotas->groups);
        for (void *group; !found_any && g_hash_table_iter_next(&iterator, NULL, &group);)
            ((struct group *)group)->is_current = false;
        found_any = true;
        mark_with_ancestors(quotas, path, is_unified);
    }
}

/* Leaves the group as it was if its folder is gone. No quota reads "max" or -1. */
static void read_quota(const char *folder, struct group *group)
{
    g_autofree char *quota = read_text(folder, group->is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    if (!quota)
        return;
    char *rest = NULL;
    int64_t quota_us = g_ascii_strtoll(quota, &rest, 10);
    if (quota_us <= 0) {
        group->quota_millicpus = 0;
        return;
    }
    g_autofree char *period =
        group->is_unified ? g_strdup(rest) : read_text(folder, "cpu.cfs_period_us");
    int64_t period_us = period ? g_ascii_strtoll(period, NULL, 10) : 0;
    if (period_us > 0)
        group->quota_millicpus =
            (uint32_t)CLAMP((double)quota_us * MILLICPUS_PER_CPU / period_us, 1, UINT32_MAX);
}

static uint64_t newly_throttled_ns(const char *folder, struct group *group)
{
    const char *key = group->is_unified ? "\nthrottled_usec " : "\nthrottled_time ";
    g_autofree char *text = read_text(folder, "cpu.stat");
    const char *line = text ? strstr(text, key) : NULL;
    if (!line)
        return 0;
    uint64_t before_ns = group->throttled_ns;
    bool had_baseline = group->has_baseline;
    group->throttled_ns =
        g_ascii_strtoull(line + strlen(key), NULL, 10) * (group->is_unified ? NS_PER_US : 1);
    group->has_baseline = true;
    return had_baseline && group->throttled_ns > before_ns ? group->throttled_ns - before_ns : 0;
}

void quotas_measure(struct quotas *quotas, const pid_t *pids, size_t count,
                    struct load_totals *totals)
{
    find_current_groups(quotas, pids, count);
    totals->throttled_ns = 0;
    totals->quota_millicpus = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, quotas->groups);
    for (void *folder, *value; g_hash_table_iter_next(&iterator, &folder, &value);) {
        struct group *group = value;
        totals->throttled_ns += newly_throttled_ns(folder, group);
        if (!group->is_current) {
            g_hash_table_iter_remove(&iterator);
            continue;
        }
        read_quota(folder, group);
        if (group->quota_millicpus &&
            (!totals->quota_millicpus || group->quota_millicpus < totals->quota_millicpus))
            totals->quota_millicpus = group->quota_millicpus;
    }
}
