#include "collect/caller.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"

/* What sudo sets for root, whatever the caller had. */
static const char *const replaced_by_sudo[] = {
    "HOME",     "LOGNAME",      "MAIL",     "PATH",      "SHELL",    "TERM",     "USER",
    "USERNAME", "SUDO_COMMAND", "SUDO_GID", "SUDO_HOME", "SUDO_TTY", "SUDO_UID", "SUDO_USER",
};

static char *read_proc_file(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;
    return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

static pid_t parent_of(pid_t pid)
{
    g_autofree char *status = read_proc_file(pid, "status", NULL);
    const char *line = status ? strstr(status, "\nPPid:") : NULL;
    return line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool is_sudo(pid_t pid)
{
    g_autofree char *name = read_proc_file(pid, "comm", NULL);
    return g_strcmp0(name, "sudo\n") == 0;
}

/* 0 when no ancestor is sudo. */
static pid_t find_sudo(void)
{
    pid_t pid = getppid();
    while (pid > 0 && !is_sudo(pid))
        pid = parent_of(pid);
    return pid;
}

/* sudo's own environment is the caller's. What is set here already came through sudo on purpose, as
 * in `sudo NAME=value weft`, and stays. */
static bool restore_environment(void)
{
    gsize size = 0;
    g_autofree char *variables = read_proc_file(find_sudo(), "environ", &size);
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
    if (!restore_environment() && account) {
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

int caller_become(const struct caller *caller)
{
    if (!caller->under_sudo)
        return 0;
    int grouped = caller->name ? initgroups(caller->name, caller->gid) : setgroups(0, NULL);
    if (grouped != 0 || setresgid(caller->gid, caller->gid, caller->gid) != 0 ||
        setresuid(caller->uid, caller->uid, caller->uid) != 0)
        return errno;
    return 0;
}

static int keep_only_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, held) != 0)
        return errno;
    size_t index = CAP_TO_INDEX(capability);
    kept[index].permitted = held[index].permitted & CAP_TO_MASK(capability);
    kept[index].effective = kept[index].permitted;
    return syscall(SYS_capset, &header, kept) == 0 ? 0 : errno;
}

bool caller_become_for_recording(const struct caller *caller, GError **error)
{
    if (!caller->under_sudo)
        return true;
    prctl(PR_SET_KEEPCAPS, 1);
    int failure = caller_become(caller);
    if (failure == 0)
        failure = keep_only_capability(CAP_CHECKPOINT_RESTORE);
    return failure == 0 || error_set_system(error, failure, "cannot become user %u", caller->uid);
}
