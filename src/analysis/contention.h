/* Tells the stalls that another thread causes from those that are only where the time lands.
 *
 * A stall is contended if, at that moment, another thread is on a CPU and at work on the same cache
 * line, and one of the two writes there. It is part of the sweep, so it goes backwards in time. */
#pragma once

#include "analysis/scene.h"

struct contention *contention_create(struct scene *scene);
void contention_destroy(struct contention *contention);

void contention_meet_access(struct contention *contention, const struct step *step);
/* Takes a STEP_WAITED. */
void contention_meet_wake(struct contention *contention, const struct step *step);
/* Returns the contended part of the sample's time, which it adds to the account's `stall_costs`. */
double contention_meet_sample(struct contention *contention, const struct step *step,
                              double cpu_ns);
/* Fills the account's `spot_verdicts`. */
void contention_judge(const struct contention *contention);
