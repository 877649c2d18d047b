/* Makes samples add up to the CPU time that the switch events measured.
 *
 * A well-sampled thread is scaled by itself. Thinly sampled threads are scaled together with their
 * likes, so that the few that happened to be hit stand for all of them. CPU time that no sample can
 * stand for becomes "[not sampled]", and is never given to other code. */
#pragma once

#include "model/profile.h"

/* Needs the pools. */
void weights_scale(struct profile *profile, enum likeness likeness);
