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
    {NULL, "timerfd_read", WAIT_SLEEP},
    {"semop", NULL, WAIT_SEMAPHORE},
    {"semtimedop", NULL, WAIT_SEMAPHORE},
    {"sync", NULL, WAIT_FILE},
    {"msync", NULL, WAIT_FILE},
};

/* Calls that wait on descriptors which have no file type, such as an eventfd. */
static const char *const descriptor_calls[] = {
    "read",        "readv",        "write",          "writev", "epoll_wait",
    "epoll_pwait", "epoll_pwait2", "io_uring_enter", NULL,
};

/* The starts of the names of calls that use the disk without a descriptor. */
static const char *const path_calls[] = {
    "open", "creat",  "stat",  "lstat", "newfstat", "access", "faccess", "readlink", "rename",
    "link", "unlink", "mkdir", "rmdir", "truncate", "close",  "io_",     NULL,
};

static const char *const lock_functions[] = {
    "rwsem_down_",         "rwsem_optimistic_spin",
    "rwsem_spin_on_owner", "__mutex_lock",
    "mutex_spin_on_owner", "osq_lock",
    "percpu_rwsem_wait",   "__vma_start_",
    "__vma_enter_locked",  NULL,
};

static const char *const memory_map_functions[] = {
    "__vma_",
    "mmap_",
    "vm_mmap_pgoff",
    "__vm_munmap",
    "do_mprotect_pkey",
    "do_madvise",
    "madvise_lock",
    "do_mremap",
    "dup_mm",
    "lock_mm_and_find_vma",
    "do_user_addr_fault",
    "__do_sys_brk",
    "__se_sys_brk",
    "__x64_sys_brk",
    "__arm64_sys_brk",
    "__do_sys_mremap",
    "__x64_sys_madvise",
    "__arm64_sys_madvise",
    "__arm64_sys_mremap",
    "do_page_fault",
    "__mm_populate",
    "exit_mm",
    NULL,
};

enum {
    /* From the innermost function of a lock's slow path out to the one that wants the lock. */
    LOCK_TAKER_DEPTH = 5
};

static const char *const plumbing_prefixes[] = {
    "bpf_",     "__bpf_",      "__traceiter_",     "trace_",         "perf_trace_", "__schedule",
    "schedule", "io_schedule", "preempt_schedule", "context_switch", "__switch_to", NULL,
};

enum call_target linux_call_target(const char *call, uint32_t file_type)
{
    if (strcmp(call, "futex") == 0 || strcmp(call, "futex_wait") == 0)
        return TARGET_FUTEX;
    return file_type || g_strv_contains(descriptor_calls, call) ? TARGET_DESCRIPTOR : TARGET_NONE;
}

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (g_str_has_prefix(name, *prefixes))
            return true;
    }
    return false;
}

static bool has_function(struct kernel_path path, const char *const *prefixes)
{
    for (size_t i = 0; i < path.count; i++) {
        if (has_any_prefix(path.functions[i], prefixes))
            return true;
    }
    return false;
}

enum kernel_lock linux_kernel_lock(struct kernel_path path)
{
    for (size_t i = 0; i < path.count; i++) {
        if (!has_any_prefix(path.functions[i], lock_functions))
            continue;
        /* These hold the lock too, while they wait for others further in. */
        struct kernel_path takers = {path.functions + i, MIN(path.count - i, LOCK_TAKER_DEPTH)};
        return has_function(takers, memory_map_functions) ? KERNEL_LOCK_MEMORY_MAP
                                                          : KERNEL_LOCK_OTHER;
    }
    return KERNEL_LOCK_NONE;
}

bool linux_call_only_sleeps(const char *call, const uint64_t *arguments)
{
    if (strcmp(call, "select") == 0 || strcmp(call, "pselect6") == 0)
        return (uint32_t)arguments[0] == 0;
    return (strcmp(call, "poll") == 0 || strcmp(call, "ppoll") == 0) && (uint32_t)arguments[1] == 0;
}

bool linux_call_syncs(const char *call)
{
    return strstr(call, "sync") != NULL;
}

bool linux_call_sends(const char *call)
{
    return has_any_prefix(call, (const char *const[]){"write", "pwrite", "send", "vmsplice", NULL});
}

enum wait_kind linux_wait_kind(const char *call, uint32_t file_type, struct kernel_path path)
{
    if (linux_kernel_lock(path))
        return WAIT_KERNEL_LOCK;
    for (size_t i = 0; i < G_N_ELEMENTS(wait_rules); i++) {
        const struct wait_rule *rule = &wait_rules[i];
        if (rule->call && strcmp(rule->call, call) != 0)
            continue;
        /* Without a kernel stack, these calls are taken to wait for what they nearly always do. */
        bool is_usual =
            path.count == 0 && (rule->kind == WAIT_CHILD || rule->kind == WAIT_FILE_LOCK);
        if (!rule->kernel_function || is_usual ||
            has_function(path, (const char *const[]){rule->kernel_function, NULL}))
            return rule->kind;
    }
    if (!file_type && has_any_prefix(call, path_calls))
        return WAIT_FILE;
    if (S_ISFIFO(file_type))
        return WAIT_PIPE;
    if (S_ISSOCK(file_type))
        return WAIT_SOCKET;
    return S_ISREG(file_type) || S_ISDIR(file_type) || S_ISBLK(file_type) ? WAIT_FILE : WAIT_OTHER;
}

bool linux_is_plumbing(const char *function)
{
    return has_any_prefix(function, plumbing_prefixes);
}
