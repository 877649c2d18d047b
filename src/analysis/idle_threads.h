/* Tells the helpers that only wait, at no cost, from the threads that matter. */
#pragma once

#include "analysis/account.h"

/* By thread id: the waiting of an idle thread, and 0 for any other. Free it with g_free. */
uint64_t *idle_threads_find(const struct account *account);
