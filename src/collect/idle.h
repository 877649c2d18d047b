/* The idle time of a set of CPUs, from the kernel's totals. */
#pragma once

#include <sched.h>

#include "collect/load.h"

/* The most that Linux can be built for. */
enum {
    MOST_CPUS = 8192
};

/* For the CPU_*_S macros. */
struct cpus {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

/* `path` has the format of /proc/stat. Counting starts now. */
struct idle *idle_create(const char *path, uint64_t now_ns);
void idle_destroy(struct idle *idle);

/* Fills in the totals' idle and watched time since the last call, for those of `cpus` that were
 * online at both. */
void idle_measure(struct idle *idle, const struct cpus *cpus, uint64_t now_ns,
                  struct load_totals *totals);
