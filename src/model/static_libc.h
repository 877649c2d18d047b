/* Finds libc's code in a static program that has no symbols, so that a wait's site is still in the
 * user's code. */
#pragma once

#include "model/profile.h"

/* Changes the origin of those functions. Other programs are left as they are. */
void static_libc_mark(struct profile *profile);
