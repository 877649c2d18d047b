/* Says where in the code a lock was held. */
#pragma once

#include "analysis/account.h"

/* The frame of the function that has the lock: the innermost of the user's that is also there when
 * it is released. `*inside` is set to the function that it has called, or NULL. */
const struct frame *hold_frame(const struct code *code, const struct hold *hold,
                               const struct function **inside);
