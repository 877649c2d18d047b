/* The CPU quotas of the control groups, version 1 or 2, that hold some processes, and of those
 * groups' ancestors as far up as they are mounted. */
#pragma once

#include "collect/load.h"

/* `proc` is where the process file system is mounted. */
struct quotas *quotas_create(const char *proc);
void quotas_destroy(struct quotas *quotas);

/* Fills in the totals' throttling and quota. A group counts from the call that first finds a
 * process in it to the one that finds them all elsewhere. If all are gone, the groups stay. */
void quotas_measure(struct quotas *quotas, const pid_t *pids, size_t count,
                    struct load_totals *totals);
