/* Sights the waits of polled threads. A poll seldom finds a thread in waits that are much shorter
 * than the work between them, so once those add up, it is looked at several times in a row. */
#pragma once

#include "collect/user/roster.h"

struct hunt {
    struct lookout *lookout;
    GPtrArray *quarry; /* threads */
};

void hunt_init(struct hunt *hunt, struct lookout *lookout);
void hunt_deinit(struct hunt *hunt);

/* For a thread that has stirred. `was_brief` says that it had at the last poll too. */
void hunt_renew_sighting(struct hunt *hunt, struct polled_thread *thread, bool was_brief);
/* Call once the window of `threads` is laid out. It takes a millisecond or two, or no time. */
void hunt_run(struct hunt *hunt, const GPtrArray *threads);
