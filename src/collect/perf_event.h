/* perf_event_open, which the C library does not wrap. */
#pragma once

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the descriptor, or -1 with errno set: ENODEV for a CPU that is offline. */
static inline int perf_event_open_with(struct perf_event_attr attributes, pid_t pid, int cpu,
                                       unsigned flags)
{
    attributes.size = sizeof attributes;
    return (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1,
                        flags | PERF_FLAG_FD_CLOEXEC);
}

static inline int perf_event_open(struct perf_event_attr attributes, pid_t pid, int cpu)
{
    return perf_event_open_with(attributes, pid, cpu, 0);
}
