/* What a new segment must say again of a wait that began before it, since the events and names
 * that told it may be dropped: what its word is called, and who has the lock by now. */
#pragma once

#include "ingest/tasks.h"

/* Takes a block or a wake of `thread`, before its state changes. */
void standing_waits_follow(struct ingest *ingest, const struct thread *thread,
                           const struct event_record *event);
/* Call it for each thread as a segment starts, once its stacks and call are of the new one. */
void standing_waits_carry(struct ingest *ingest, struct thread *thread);
