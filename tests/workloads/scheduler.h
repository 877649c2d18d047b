/* The kernel's own account of the calling thread, against which Weft's is checked. */
#pragma once

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "workload.h"

/* The time that it has spent runnable without a CPU. */
static inline double thread_ready_s(void)
{
    char text[128] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    require(fd >= 0 && read(fd, text, sizeof text - 1) > 0, "schedstat");
    close(fd);
    return strtod(strchr(text, ' '), NULL) / 1e9;
}

/* A clock that runs only while it is blocked. The time from before a wait to after it would also
 * hold the ready time that follows the wake, which is long on a busy machine. */
static inline double thread_blocked_s(void)
{
    for (;;) {
        double ready_s = thread_ready_s();
        double blocked_s = monotonic_s() - thread_cpu_s() - ready_s;
        if (thread_ready_s() == ready_s)
            return blocked_s;
    }
}

static inline long thread_block_count(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Threads started later inherit this. */
static inline void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}
