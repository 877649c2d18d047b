/* During a pause the recording's clock stands still, and only starts, execs and exits are written.
 * Threads are followed all the same, so that their states are known when it ends. */
#pragma once

#include "ingest/tasks.h"

/* These take effect at the current time, and do nothing if that is so already. */
void pauses_begin(struct ingest *ingest);
void pauses_end(struct ingest *ingest);

/* Starts the recording with its clock held, so that it can learn the threads of a running process.
 */
void pauses_warm_up(struct ingest *ingest, uint64_t time_ns);
/* The recording counts from now. */
void pauses_end_warm_up(struct ingest *ingest);

/* Writes how long the present pause has lasted since this was last called. */
void pauses_write(struct ingest *ingest);
/* Takes, in a pause, an event of `thread` that would have been written. `other` may be NULL. */
void pauses_absorb(struct ingest *ingest, struct event_record *event, struct thread *thread,
                   struct thread *other);
