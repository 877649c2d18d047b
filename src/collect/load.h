/* What keeps the program from its CPUs, besides itself: other programs, the hypervisor and the
 * quota of its control group. It reads only the kernel's totals, and needs no privilege. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct load_totals {
    uint64_t idle_ns;         /* of the CPUs that the processes may run on, summed */
    uint64_t watched_ns;      /* those CPUs times the time, of which idle_ns is a part */
    uint64_t throttled_ns;    /* that a quota held the processes back, summed over CPUs */
    uint32_t quota_millicpus; /* the tightest one; 0 without any */
};

struct load *load_create(void);
void load_destroy(struct load *load);

/* What has been added since the last call. `pids` are some live processes of the program, which
 * may have moved to other CPUs or control groups meanwhile. */
struct load_totals load_measure(struct load *load, const pid_t *pids, size_t count);
