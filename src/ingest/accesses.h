/* The memory that samples stall on, and what else is seen to use the same cache lines. */
#pragma once

#include "ingest/tasks.h"
#include "symbols/unwind/unwinder.h"

/* Call it right after `sample` was added. `copy` need hold only the top of the stack. */
void accesses_add_sampled(struct ingest *ingest, struct thread *thread,
                          const struct event_record *sample, const struct stack_copy *copy);

/* A watchpoint's outcome, as in EVENT_WATCH. */
struct watch_report {
    uint64_t word;
    uint64_t interval_ns;
    /* With an interval: where it stopped the thread. */
    uint32_t cpu;
    uint32_t stack;
    const struct stack_copy *copy;
};

void accesses_add_watched(struct ingest *ingest, struct thread *thread,
                          const struct watch_report *report);
