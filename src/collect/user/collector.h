/* The user collector, which needs no privilege. It follows the program through perf events where
 * those are allowed, and otherwise polls /proc and preloads a sampler. Either way it looks at
 * blocked threads through /proc, and never uses ptrace. */
#pragma once

#include "collect/collector.h"

enum {
    USER_EVENTS_PER_THREAD = 3 /* and CPU: one for switches, and two timers */
};

/* `root_would_help` says whether the recording should tell what that would add. */
struct collector *user_collector_create(const struct collector_options *options,
                                        bool root_would_help);
