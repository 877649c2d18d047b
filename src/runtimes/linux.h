/* What a system call and a kernel stack say for certain about a wait. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum wait_kind {
    WAIT_OTHER,
    WAIT_FUTEX,
    WAIT_SLEEP,
    WAIT_POLL,
    WAIT_CHILD,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_FILE,
    WAIT_FILE_LOCK,
    WAIT_PAGE_FAULT,
};

/* What a call's first argument is. */
enum call_target {
    TARGET_NONE,
    TARGET_FUTEX,
    TARGET_DESCRIPTOR,
};

const char *wait_kind_name(enum wait_kind kind);

/* `call` is "" outside a system call; `file_type` has the S_IFMT bits of its descriptor, or 0. */
enum call_target linux_call_target(const char *call, uint32_t file_type);
enum wait_kind linux_wait_kind(const char *call, uint32_t file_type,
                               const char *const *kernel_functions, size_t function_count);

/* Whether a kernel function is on the stack of waits of every sort: the scheduler or the tracer. */
bool linux_is_plumbing(const char *function);
