#include "collect/priority.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"

/* The shortest that the kernel accepts. From Linux 6.12 on, the thread with the shorter slice goes
 * first; older kernels ignore it. */
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

enum {
    HIGHEST_PRIORITY = -20
};

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t real_time_priority;
    uint64_t slice_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
};

void priority_raise(void)
{
    setpriority(PRIO_PROCESS, 0, HIGHEST_PRIORITY);
}

void priority_preempt_on_wake(void)
{
    struct scheduling scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) != 0)
        return;
    scheduling.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
