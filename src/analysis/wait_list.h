/* Goes through the waits one by one, for what their sums do not show. */
#pragma once

#include "model/profile.h"

/* `wait` is the index of those that it is like; `waker` is a thread, or 0. */
typedef void wait_visitor(void *context, uint32_t wait, uint32_t waker, uint64_t wait_ns);

bool wait_list_visit(const struct profile *profile, wait_visitor *visit, void *context,
                     GError **error);
