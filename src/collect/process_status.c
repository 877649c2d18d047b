#include "collect/process_status.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

#include "base/cleanup.h"

enum {
    CPU_SET_LIMIT = 8192 /* the kernel's */
};

/* /proc/PID/limits has a heading, then a line for each resource in the order of their numbers. */
enum {
    SOFT_LIMIT_COLUMN = 26,
    HARD_LIMIT_COLUMN = 47,
};

char *process_read_file(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;
    return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

bool process_is_own_proc(GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return (self && g_ascii_strtoll(self, NULL, 10) == getpid()) ||
           error_set(error, "/proc shows another PID namespace than Weft's; mount one for this, "
                            "as `unshare --mount-proc` does");
}

bool process_is_sudo(pid_t pid)
{
    g_autofree char *name = process_read_file(pid, "comm", NULL);
    return g_strcmp0(name, "sudo\n") == 0;
}

static long status_number(pid_t pid, const char *label, int base)
{
    g_autofree char *status = process_read_file(pid, "status", NULL);
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtol(line + strlen(label), NULL, base) : -1;
}

pid_t process_parent(pid_t pid)
{
    return (pid_t)status_number(pid, "\nPPid:", 10);
}

long process_real_uid(pid_t pid)
{
    return status_number(pid, "\nUid:", 10);
}

int process_umask(pid_t pid)
{
    return (int)status_number(pid, "\nUmask:", 8);
}

static rlim_t parse_limit(const char *text)
{
    return g_str_has_prefix(text, "unlimited") ? RLIM_INFINITY : strtoull(text, NULL, 10);
}

bool process_limits(pid_t pid, struct rlimit limits[RLIM_NLIMITS])
{
    g_autofree char *table = process_read_file(pid, "limits", NULL);
    g_auto(GStrv) lines = g_strsplit(table ? table : "", "\n", -1);
    if (g_strv_length(lines) <= RLIM_NLIMITS)
        return false;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        const char *line = lines[resource + 1];
        if (strlen(line) <= HARD_LIMIT_COLUMN)
            return false;
        limits[resource].rlim_cur = parse_limit(line + SOFT_LIMIT_COLUMN);
        limits[resource].rlim_max = parse_limit(line + HARD_LIMIT_COLUMN);
    }
    return true;
}

uint32_t process_allowed_cpus(pid_t tid)
{
    cpu_set_t cpus[CPU_SET_LIMIT / CPU_SETSIZE] = {0};
    sched_getaffinity(tid, sizeof cpus, cpus);
    return (uint32_t)CPU_COUNT_S(sizeof cpus, cpus);
}

GArray *process_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    GArray *tids = g_array_new(false, false, sizeof(pid_t));
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_array_append_vals(tids, &(pid_t){(pid_t)g_ascii_strtoll(name, NULL, 10)}, 1);
    return tids;
}

pid_t process_live_thread(pid_t pid)
{
    g_autoptr(GArray) tids = process_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
        AUTO_CLOSE int mappings = open(path, O_RDONLY | O_CLOEXEC);
        if (mappings < 0 && errno == EACCES)
            return -1;
        if (mappings >= 0 && read(mappings, &(char){0}, 1) == 1)
            return tid;
    }
    return 0;
}
