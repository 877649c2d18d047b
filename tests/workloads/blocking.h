/* Makes a wait certain on any machine: one thread goes on only once it has seen another blocked. */
#pragma once

#include <ctype.h>
#include <fcntl.h>
#include <sched.h>

#include "workload.h"

#define UNUSED __attribute__((unused))

/* How long a waiter is left blocked, at the least. */
#define HOLD_S 0.015
/* Well over what Weft takes for stuck. */
#define STUCK_S 0.3

static inline int is_blocked_in_call(pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/syscall", tid);
    int fd = open(path, O_RDONLY);
    char first = 0;
    require(fd >= 0 && read(fd, &first, 1) == 1, path);
    close(fd);
    return isdigit(first);
}

static inline void await_block(pid_t tid)
{
    while (!is_blocked_in_call(tid))
        sleep_s(0.001);
}

struct waiter {
    void (*routine)(void *);
    void *argument;
    pid_t tid;
};

static inline void *run_waiter(void *pointer)
{
    struct waiter *waiter = (struct waiter *)pointer;
    struct waiter own = *waiter;
    name_thread("waiter");
    __atomic_store_n(&waiter->tid, gettid(), __ATOMIC_RELEASE);
    own.routine(own.argument);
    return NULL;
}

/* Returns when the new thread has been blocked for HOLD_S. */
static inline pthread_t start_blocked(void (*routine)(void *), void *argument)
{
    struct waiter waiter = {routine, argument, 0};
    pthread_t thread = start_thread(run_waiter, &waiter);
    while (!__atomic_load_n(&waiter.tid, __ATOMIC_ACQUIRE))
        sleep_s(0.001);
    await_block(waiter.tid);
    sleep_s(HOLD_S);
    return thread;
}

static inline void join(pthread_t thread)
{
    errno = pthread_join(thread, NULL);
    require(errno == 0, "pthread_join");
}

/* Sleeps until another thread has used this much more CPU time. */
static inline void await_cpu_time(pthread_t thread, double seconds)
{
    clockid_t clock;
    require(pthread_getcpuclockid(thread, &clock) == 0, "pthread_getcpuclockid");
    for (double start_s = clock_s(clock); clock_s(clock) < start_s + seconds;)
        sleep_s(0.005);
}

/* Prints a line once the calling thread has been blocked for STUCK_S. Another process does it, so
 * that no thread of this one is awake. */
static inline void announce_stuck(void)
{
    pid_t caller = gettid();
    if (fork() != 0)
        return;
    await_block(caller);
    sleep_s(STUCK_S);
    _exit(write(STDOUT_FILENO, "stuck\n", 6) < 0);
}
