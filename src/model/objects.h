/* Says what each wait was: its kind, its object, the user's frame and the kernel's reason. */
#pragma once

#include "model/profile.h"

void objects_assign(struct profile *profile);
