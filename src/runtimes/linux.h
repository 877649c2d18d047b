/* What a system call and a kernel stack say for certain about a wait. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtimes/wait_kind.h"

/* The names of a kernel stack's functions, innermost first. */
struct kernel_path {
    const char *const *functions;
    size_t count;
};

enum kernel_lock {
    KERNEL_LOCK_NONE,
    KERNEL_LOCK_MEMORY_MAP, /* of the process, or of one of its mappings */
    KERNEL_LOCK_OTHER,
};

/* What a call's first argument is. */
enum call_target {
    TARGET_NONE,
    TARGET_FUTEX,
    TARGET_DESCRIPTOR,
};

/* `call` is "" outside a system call; `file_type` has the S_IFMT bits of its descriptor, or 0. */
enum call_target linux_call_target(const char *call, uint32_t file_type);
enum wait_kind linux_wait_kind(const char *call, uint32_t file_type, struct kernel_path path);
/* The sleeping lock that a thread with this stack waits or spins for. */
enum kernel_lock linux_kernel_lock(struct kernel_path path);
/* Whether it polls no descriptors at all, which is an old way to sleep. */
bool linux_call_only_sleeps(const char *call, const uint64_t *arguments);
bool linux_call_sends(const char *call);
bool linux_call_syncs(const char *call);

/* Whether a kernel function is on the stack of waits of every sort: the scheduler or the tracer. */
bool linux_is_plumbing(const char *function);
