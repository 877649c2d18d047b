/* Finds threads that will wait for ever. */
#pragma once

#include "analysis/account.h"
#include "analysis/finding.h"

/* Adds a finding for each cycle of threads that wait for one another's locks or ends. Where locks
 * do not say who has them, a process whose threads are all stuck gets one without a cycle. */
void deadlock_find(const struct account *account, GPtrArray *findings);
