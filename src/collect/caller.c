#include "collect/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "collect/process_status.h"

enum {
    UMASK_ADDED_BY_SUDO = 022,
    DEFAULT_FILE_LIMIT = 1024, /* the kernel's, to which PAM may return */
};

/* What sudo sets for root, whatever the caller had. */
static const char *const replaced_by_sudo[] = {
    "HOME",     "LOGNAME",      "MAIL",     "PATH",      "SHELL",    "TERM",     "USER",
    "USERNAME", "SUDO_COMMAND", "SUDO_GID", "SUDO_HOME", "SUDO_TTY", "SUDO_UID", "SUDO_USER",
};

/* 0 when no ancestor is sudo. */
static pid_t find_sudo(void)
{
    pid_t pid = getppid();
    while (pid > 0 && !process_is_sudo(pid))
        pid = process_parent(pid);
    return MAX(pid, 0);
}

/* The caller's process that started sudo, which is two processes when it has made a terminal. 0 if
 * it is gone, or is not theirs. */
static pid_t find_shell(pid_t sudo, uid_t uid)
{
    pid_t pid = sudo;
    while (process_is_sudo(pid))
        pid = process_parent(pid);
    return process_real_uid(pid) == uid ? pid : 0;
}

/* sudo's own environment is the caller's. What is set here already came through sudo on purpose, as
 * in `sudo NAME=value weft`, and stays. */
static bool restore_environment(pid_t sudo)
{
    gsize size = 0;
    g_autofree char *variables = process_read_file(sudo, "environ", &size);
    if (!variables)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(replaced_by_sudo); i++)
        unsetenv(replaced_by_sudo[i]);
    for (const char *entry = variables; entry < variables + size; entry += strlen(entry) + 1) {
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        if (g_strv_length(parts) == 2)
            setenv(parts[0], parts[1], false);
    }
    return true;
}

/* sudo overwrites its own umask and limits, so they come from the shell. A umask that does not
 * follow from the shell's was set on purpose on the way here, and stays. */
static void restore_umask(pid_t shell)
{
    int original = process_umask(shell);
    if (original >= 0 && process_umask(getpid()) == (original | UMASK_ADDED_BY_SUDO))
        umask((mode_t)original);
}

static void find_lost_limits(struct caller *caller, pid_t sudo, pid_t shell)
{
    struct rlimit of_sudo[RLIM_NLIMITS];
    if (!process_limits(sudo, of_sudo) || !process_limits(shell, caller->limits))
        return;
    /* One that differs from sudo's was set on purpose, as in `sudo prlimit ... weft`. */
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit current;
        caller->lost_limit[resource] = getrlimit(resource, &current) == 0 &&
                                       current.rlim_cur == of_sudo[resource].rlim_cur &&
                                       current.rlim_max == of_sudo[resource].rlim_max;
    }
    /* sudo passes this one on, even from a subshell that is gone because it became sudo. */
    if (of_sudo[RLIMIT_NOFILE].rlim_cur != DEFAULT_FILE_LIMIT)
        caller->lost_limit[RLIMIT_NOFILE] = false;
}

static bool read_id(const char *variable, uint32_t *id, GError **error)
{
    const char *text = getenv(variable);
    guint64 number = 0;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
        return error_set(error, "cannot tell who ran sudo: %s is not a number", variable);
    *id = (uint32_t)number;
    return true;
}

bool caller_init(struct caller *caller, GError **error)
{
    *caller = (struct caller){0};
    if (geteuid() != 0 || !getenv("SUDO_UID"))
        return true;
    if (!read_id("SUDO_UID", &caller->uid, error) || !read_id("SUDO_GID", &caller->gid, error))
        return false;
    caller->under_sudo = caller->uid != 0;

    const struct passwd *account = getpwuid(caller->uid);
    caller->name = account ? g_strdup(account->pw_name) : NULL;
    pid_t sudo = find_sudo();
    pid_t shell = find_shell(sudo, caller->uid);
    restore_umask(shell);
    find_lost_limits(caller, sudo, shell);
    if (!restore_environment(sudo) && account) {
        setenv("HOME", account->pw_dir, true);
        setenv("USER", account->pw_name, true);
        setenv("LOGNAME", account->pw_name, true);
    }
    return true;
}

void caller_deinit(struct caller *caller)
{
    g_free(caller->name);
}

bool caller_can_read(const struct caller *caller, const char *path)
{
    setfsgid(caller->gid);
    setfsuid(caller->uid);
    bool can_read = faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0;
    setfsuid(geteuid());
    setfsgid(getegid());
    return can_read;
}

static void raise_hard_limits(const struct caller *caller)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (!caller->lost_limit[resource] || getrlimit(resource, &limit) != 0)
            continue;
        limit.rlim_max = MAX(limit.rlim_max, caller->limits[resource].rlim_max);
        setrlimit(resource, &limit);
    }
}

void caller_restore_limits(const struct caller *caller)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (!caller->lost_limit[resource] || getrlimit(resource, &limit) != 0)
            continue;
        limit.rlim_max = MIN(limit.rlim_max, caller->limits[resource].rlim_max);
        limit.rlim_cur = MIN(limit.rlim_max, caller->limits[resource].rlim_cur);
        setrlimit(resource, &limit);
    }
}

int caller_become(const struct caller *caller)
{
    raise_hard_limits(caller);
    if (!caller->under_sudo)
        return 0;
    int grouped = caller->name ? initgroups(caller->name, caller->gid) : setgroups(0, NULL);
    if (grouped != 0 || setresgid(caller->gid, caller->gid, caller->gid) != 0 ||
        setresuid(caller->uid, caller->uid, caller->uid) != 0)
        return errno;
    return 0;
}

static bool check_change(const struct caller *caller, int failure, GError **error)
{
    return failure == 0 || error_set_system(error, failure, "cannot become user %u", caller->uid);
}

bool caller_leave_root(const struct caller *caller, GError **error)
{
    return check_change(caller, caller_become(caller), error);
}

static int keep_only_capabilities(uint64_t capabilities)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, held) != 0)
        return errno;
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        kept[i].permitted = held[i].permitted & (uint32_t)(capabilities >> 32 * i);
        kept[i].effective = kept[i].permitted;
    }
    return syscall(SYS_capset, &header, kept) == 0 ? 0 : errno;
}

static int become_keeping(const struct caller *caller, uint64_t capabilities)
{
    if (!caller->under_sudo)
        return 0;
    prctl(PR_SET_KEEPCAPS, 1);
    return caller_become(caller) ?: keep_only_capabilities(capabilities);
}

bool caller_become_for_recording(const struct caller *caller, bool attaches, GError **error)
{
    uint64_t capabilities = UINT64_C(1) << CAP_CHECKPOINT_RESTORE |
                            (attaches ? 1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH : 0);
    return check_change(caller, become_keeping(caller, capabilities), error);
}

int caller_become_for_signalling(const struct caller *caller)
{
    return become_keeping(caller, 1U << CAP_KILL);
}
