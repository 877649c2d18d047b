/* Says what sort of thing each wait was for. */
#pragma once

#include "model/profile.h"

/* Sets each wait's kind, site and reason and, for one on a word of memory, its address. */
void wait_kinds_assign(struct profile *profile);
