/* How many CPUs the program had. */
#pragma once

#include "model/profile.h"

/* Those that any thread may run on, of the processes that do the work. 0 when unknown. */
uint32_t cpus_count(const struct profile *profile);
/* Gives each usage the core and socket of its CPU. */
void cpus_place_usages(struct profile *profile);
