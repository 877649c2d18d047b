/* Tells work from spin and overhead. */
#pragma once

#include "model/profile.h"

/* Sets each sample's activity. One that is spent on a lock or a flag gets a wait of no length, so
 * that objects_assign finds its object. */
void activity_assign(struct profile *profile);
