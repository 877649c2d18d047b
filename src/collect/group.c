#include "collect/group.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/cgroup.h"
#include "collect/process_status.h"
#include "ingest/tasks.h"

/* What a process does before it is noticed is missed, so a control group is read often. */
#define CGROUP_INTERVAL_NS (10 * NS_PER_MS)
/* Here the only newcomers are the rare helpers that the kernel starts. */
#define MACHINE_INTERVAL_NS (200 * NS_PER_MS)
/* These are about 50 times what reading takes, so that a large tree costs 2% of a CPU. */
#define INTERVAL_PER_CGROUP_NS (2 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (30 * NS_PER_US)

static GHashTable *create_set(void)
{
    return g_hash_table_new(NULL, NULL);
}

static void list_all_processes(GHashTable *pids)
{
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (const char *name; proc && (name = g_dir_read_name(proc));) {
        if (g_ascii_isdigit(*name))
            g_hash_table_add(pids, GINT_TO_POINTER(g_ascii_strtoll(name, NULL, 10)));
    }
}

static gboolean is_unlisted(void *pid, void *value G_GNUC_UNUSED, void *listed)
{
    return !g_hash_table_contains(listed, pid);
}

/* On failure errno says why. */
static bool read_list(struct group *group)
{
    g_hash_table_remove_all(group->listed);
    uint64_t interval_ns = MACHINE_INTERVAL_NS;
    if (group->folder) {
        unsigned count = cgroup_list_processes(group->folder, group->listed);
        if (count == 0)
            return false;
        interval_ns = CGROUP_INTERVAL_NS + (count - 1) * INTERVAL_PER_CGROUP_NS;
    } else {
        list_all_processes(group->listed);
    }
    g_hash_table_remove(group->listed, GINT_TO_POINTER(getpid()));
    g_hash_table_remove(group->listed, GINT_TO_POINTER(group->helper));
    g_hash_table_foreach_remove(group->settled, is_unlisted, group->listed);
    group->due_ns =
        monotonic_ns() + interval_ns + g_hash_table_size(group->listed) * INTERVAL_PER_PROCESS_NS;
    return true;
}

bool group_init(struct group *group, const char *cgroup, pid_t helper, GError **error)
{
    *group = (struct group){
        .helper = helper, .listed = create_set(), .settled = create_set(), .absent = create_set()};
    if (cgroup && !(group->folder = cgroup_find(cgroup, error)))
        return false;
    if (read_list(group))
        return true;
    if (errno == EOPNOTSUPP)
        return error_set(error,
                         "%s is a group of threads; record the one above that has their "
                         "processes",
                         group->folder);
    return error_set_system(error, errno, "cannot list the processes of %s", group->folder);
}

void group_deinit(struct group *group)
{
    g_free(group->folder);
    g_hash_table_unref(group->listed);
    g_hash_table_unref(group->settled);
    g_hash_table_unref(group->absent);
    g_clear_pointer(&group->first_members, g_array_unref);
    g_clear_error(&group->refusal);
}

static bool is_followed_as_one(const struct group *group)
{
    return group->collector->methods->follow_group;
}

/* Sets `error` only for a process that is there and cannot be recorded. */
static bool take_in(const struct group *group, pid_t pid, GError **error)
{
    pid_t tid = process_live_thread(pid);
    if (tid == 0 || is_followed_as_one(group))
        return tid != 0;
    if (tid < 0)
        return error_set(error, "process %d is not yours to look into; record with sudo", pid);
    g_autoptr(GError) failure = NULL;
    if (group->collector->methods->follow(group->collector, pid, &failure))
        return true;
    return process_live_thread(pid) != 0 && error_set(error, "%s", failure->message);
}

/* Follows the listed processes that are new, and returns their ids. `ingest` may be NULL. */
static GArray *take_in_newcomers(struct group *group, const struct ingest *ingest, GError **refusal)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, group->listed);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        pid_t pid = GPOINTER_TO_INT(key);
        if (g_hash_table_add(group->settled, key) &&
            !(ingest && tasks_find_process(ingest, (uint32_t)pid)) &&
            take_in(group, pid, *refusal ? NULL : refusal))
            g_array_append_val(pids, pid);
    }
    return pids;
}

bool group_follow(struct group *group, struct collector *collector, GError **error)
{
    group->collector = collector;
    if (is_followed_as_one(group)) {
        AUTO_CLOSE int fd = group->folder ? open(group->folder, O_RDONLY | O_CLOEXEC) : -1;
        if (group->folder && fd < 0)
            return error_set_system(error, errno, "cannot open %s", group->folder);
        if (!collector->methods->follow_group(collector, fd, error))
            return false;
    }
    group->first_members = take_in_newcomers(group, NULL, &group->refusal);
    return group->first_members->len > 0 || !group->refusal ||
           error_set(error, "%s", group->refusal->message);
}

static bool count_together(struct group *group, struct ingest *ingest, const GArray *pids,
                           GError **error)
{
    if (!group->collector->methods->take_group_census(group->collector, ingest, pids, error))
        return false;
    /* One that was still being born is tried again. */
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (!tasks_find_process(ingest, (uint32_t)pid))
            g_hash_table_remove(group->settled, GINT_TO_POINTER(pid));
    }
    return true;
}

static bool count_members(struct group *group, struct ingest *ingest, const GArray *pids,
                          GError **error)
{
    struct collector *collector = group->collector;
    if (is_followed_as_one(group))
        return pids->len == 0 || count_together(group, ingest, pids, error);
    /* Any one of them may have ended. */
    for (guint i = 0; i < pids->len; i++)
        collector->methods->take_census(collector, ingest, g_array_index(pids, pid_t, i), NULL);
    return true;
}

static void note_refusal(struct group *group, struct ingest *ingest)
{
    if (!group->refusal || group->has_noted_refusal)
        return;
    g_autofree char *note =
        g_strdup_printf("Some of the group is not recorded: %s.", group->refusal->message);
    ingest_add_note(ingest, note);
    group->has_noted_refusal = true;
}

bool group_take_census(struct group *group, struct ingest *ingest, GError **error)
{
    if (!group->folder)
        ingest_add_note(ingest, "Kernel threads and the recorder itself are left out.");
    if (!count_members(group, ingest, group->first_members, error))
        return false;
    /* For what those started before the collector knew them. */
    group_update(group, ingest);
    return true;
}

/* One reading may miss a process that moves within the tree, is just born, or is about to end. */
static void let_leavers_go(struct group *group, struct ingest *ingest)
{
    g_autoptr(GHashTable) absent_before = group->absent;
    group->absent = create_set();
    g_autoptr(GList) recorded = g_hash_table_get_keys(ingest->processes_by_pid);
    for (const GList *link = recorded; link; link = link->next) {
        if (g_hash_table_contains(group->listed, link->data))
            continue;
        g_hash_table_add(group->absent, link->data);
        if (g_hash_table_contains(absent_before, link->data))
            group->collector->methods->release(group->collector, ingest,
                                               GPOINTER_TO_INT(link->data));
    }
}

void group_update(struct group *group, struct ingest *ingest)
{
    if (!read_list(group)) {
        group->is_gone = errno == ENOENT || errno == ENODEV;
        group->due_ns = monotonic_ns() + CGROUP_INTERVAL_NS;
        return;
    }
    /* Most new processes were started by members, and the collector already has them. */
    if (g_hash_table_size(group->listed) > g_hash_table_size(group->settled))
        group->collector->methods->drain(group->collector, ingest, monotonic_ns());
    g_autoptr(GArray) newcomers = take_in_newcomers(group, ingest, &group->refusal);
    count_members(group, ingest, newcomers, group->refusal ? NULL : &group->refusal);
    note_refusal(group, ingest);
    if (group->folder)
        let_leavers_go(group, ingest);
}
