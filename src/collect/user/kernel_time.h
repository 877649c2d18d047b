/* Without privilege, perf withholds the samples that fall in the kernel. A thread's time there is
 * added as samples without a stack, so that its user code is not charged for it. */
#pragma once

#include "collect/user/story.h"

struct kernel_time {
    uint64_t checked_ns; /* the thread's CPU clock when /proc was last asked */
    uint64_t sampled_ns; /* since then */
    uint64_t total_ns;   /* as /proc said */
};

/* For a thread that is older than the recording. */
void kernel_time_skip_past(struct kernel_time *time, struct character *character);
/* These two do nothing unless the thread is running. The first also notices a new affinity. */
void kernel_time_catch_up(struct kernel_time *time, struct character *character,
                          const struct story *story);
void kernel_time_finish(const struct kernel_time *time, const struct character *character,
                        const struct story *story);
