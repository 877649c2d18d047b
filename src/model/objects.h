/* Gives every wait the object that it was for. */
#pragma once

#include "model/profile.h"

/* Needs the pools, and the waits of activity_assign. */
void objects_assign(struct profile *profile);
