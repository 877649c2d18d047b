/* The sorts of thing that a thread can wait for. */
#pragma once

#include <stdbool.h>

/* id, name, noun in a sentence, whether one thread holds it while others wait */
#define WAIT_KINDS(X)                                                                              \
    X(OTHER, "other", "wait", false)                                                               \
    X(FUTEX, "futex", "futex", false)                                                              \
    X(MUTEX, "mutex", "mutex", true)                                                               \
    X(RWLOCK, "rwlock", "read-write lock", true)                                                   \
    X(CONDVAR, "condvar", "condition variable", false)                                             \
    X(BARRIER, "barrier", "barrier", false)                                                        \
    X(SEMAPHORE, "semaphore", "semaphore", false)                                                  \
    X(ONCE, "once", "one-time initialiser", false)                                                 \
    X(JOIN, "join", "thread", false)                                                               \
    X(ALLOCATOR, "allocator", "malloc's lock", true)                                               \
    X(STDIO, "stdio", "stdio's lock", true)                                                        \
    X(LOADER, "loader", "the dynamic loader's lock", true)                                         \
    X(PIPE, "pipe", "pipe", false)                                                                 \
    X(SOCKET, "socket", "socket", false)                                                           \
    X(POLL, "poll", "poll", false)                                                                 \
    X(FILE, "file", "file", false)                                                                 \
    X(FILE_LOCK, "file_lock", "lock on", true)                                                     \
    X(PAGE_FAULT, "page_fault", "page fault", false)                                               \
    X(KERNEL_LOCK, "kernel_lock", "a kernel lock", true)                                           \
    X(CHILD, "child", "child process", false)                                                      \
    X(SLEEP, "sleep", "sleep", false)

#define WAIT_KIND_ID(id, name, noun, is_lock) WAIT_##id,
enum wait_kind {
    WAIT_KINDS(WAIT_KIND_ID) WAIT_KIND_LIMIT
};

struct wait_kind_info {
    const char *name;
    const char *noun;
    bool is_lock;
};

extern const struct wait_kind_info wait_kind_infos[WAIT_KIND_LIMIT];

static inline const char *wait_kind_name(enum wait_kind kind)
{
    return wait_kind_infos[kind].name;
}
