#include "runtimes/linux.h"

#include <glib.h>
#include <string.h>
#include <sys/stat.h>

/* The first rule that fits decides. NULL fits anything; a function is a prefix, since compilers add
 * suffixes such as .isra.0. */
static const struct wait_rule {
    const char *call;
    const char *kernel_function;
    enum wait_kind kind;
} wait_rules[] = {
    /* Any call can fault on the memory that it is given. */
    {NULL, "handle_mm_fault", WAIT_PAGE_FAULT},
    {NULL, "exc_page_fault", WAIT_PAGE_FAULT},
    {NULL, "do_page_fault", WAIT_PAGE_FAULT},
    {"futex", NULL, WAIT_FUTEX},
    {"futex_wait", NULL, WAIT_FUTEX},
    {"futex_waitv", NULL, WAIT_FUTEX},
    {"nanosleep", NULL, WAIT_SLEEP},
    {"clock_nanosleep", NULL, WAIT_SLEEP},
    {"poll", NULL, WAIT_POLL},
    {"ppoll", NULL, WAIT_POLL},
    {"select", NULL, WAIT_POLL},
    {"pselect6", NULL, WAIT_POLL},
    {"epoll_wait", NULL, WAIT_POLL},
    {"epoll_pwait", NULL, WAIT_POLL},
    {"epoll_pwait2", NULL, WAIT_POLL},
    {"restart_syscall", "futex_wait", WAIT_FUTEX},
    {"restart_syscall", "do_nanosleep", WAIT_SLEEP},
    {"restart_syscall", "do_sys_poll", WAIT_POLL},
    {"wait4", NULL, WAIT_CHILD},
    {"waitid", NULL, WAIT_CHILD},
    {"vfork", "wait_for_completion", WAIT_CHILD},
    {"clone", "wait_for_completion", WAIT_CHILD},
    {"clone3", "wait_for_completion", WAIT_CHILD},
    {"flock", NULL, WAIT_FILE_LOCK},
    {"fcntl", "fcntl_setlk", WAIT_FILE_LOCK},
    {NULL, "fifo_open", WAIT_PIPE},
    {NULL, "pipe_wait_", WAIT_PIPE},
    {"sync", NULL, WAIT_FILE},
    {"msync", NULL, WAIT_FILE},
};

/* Calls that wait on descriptors which have no file type, such as an eventfd. */
static const char *const descriptor_calls[] = {
    "read",        "readv",        "write",          "writev", "epoll_wait",
    "epoll_pwait", "epoll_pwait2", "io_uring_enter", NULL,
};

static const char *const plumbing_prefixes[] = {
    "bpf_",     "__bpf_",      "__traceiter_",     "trace_",         "perf_trace_", "__schedule",
    "schedule", "io_schedule", "preempt_schedule", "context_switch", "__switch_to",
};

const char *wait_kind_name(enum wait_kind kind)
{
    static const char *const names[] = {
        [WAIT_OTHER] = "other",         [WAIT_FUTEX] = "futex",
        [WAIT_SLEEP] = "sleep",         [WAIT_POLL] = "poll",
        [WAIT_CHILD] = "child",         [WAIT_PIPE] = "pipe",
        [WAIT_SOCKET] = "socket",       [WAIT_FILE] = "file",
        [WAIT_FILE_LOCK] = "file_lock", [WAIT_PAGE_FAULT] = "page_fault",
    };
    return names[kind];
}

enum call_target linux_call_target(const char *call, uint32_t file_type)
{
    if (strcmp(call, "futex") == 0 || strcmp(call, "futex_wait") == 0)
        return TARGET_FUTEX;
    return file_type || g_strv_contains(descriptor_calls, call) ? TARGET_DESCRIPTOR : TARGET_NONE;
}

static bool has_function(const char *const *functions, size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++) {
        if (g_str_has_prefix(functions[i], prefix))
            return true;
    }
    return false;
}

enum wait_kind linux_wait_kind(const char *call, uint32_t file_type,
                               const char *const *kernel_functions, size_t function_count)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wait_rules); i++) {
        const struct wait_rule *rule = &wait_rules[i];
        if (rule->call && strcmp(rule->call, call) != 0)
            continue;
        if (!rule->kernel_function ||
            has_function(kernel_functions, function_count, rule->kernel_function))
            return rule->kind;
    }
    if (S_ISFIFO(file_type))
        return WAIT_PIPE;
    if (S_ISSOCK(file_type))
        return WAIT_SOCKET;
    return S_ISREG(file_type) || S_ISDIR(file_type) || S_ISBLK(file_type) ? WAIT_FILE : WAIT_OTHER;
}

bool linux_is_plumbing(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(plumbing_prefixes); i++) {
        if (g_str_has_prefix(function, plumbing_prefixes[i]))
            return true;
    }
    return false;
}
