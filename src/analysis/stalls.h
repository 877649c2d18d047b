/* Charges the time that goes to contended cache lines, and to memory that no cache holds. */
#pragma once

#include "analysis/scene.h"

/* Call it after contention_judge. Returns the CPU time that has turned out to be no work. */
double stalls_charge(struct scene *scene);
