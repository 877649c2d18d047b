/* Follows a program's calls of its allocator, to know which stack, its *site*, made each block.
 *
 * Sites are in a dictionary of their own that is not written, so only those of the blocks that are
 * asked for reach the file. Whatever is in doubt has no site. */
#pragma once

#include "ingest/heap.h"
#include "ingest/heap_losses.h"
#include "ingest/tasks.h"

/* What a probe saw of a thread. */
struct allocator_event {
    uint64_t time_ns;
    uint64_t frame;      /* the caller's stack pointer, which pairs a call with its return */
    uint64_t loss_count; /* the thread's in struct heap_losses, at the time */
};

/* `losses` must outlive it. */
struct allocations *allocations_create(const struct heap_losses *losses);
void allocations_destroy(struct allocations *allocations);
/* Where the stacks of calls go. */
struct dictionary *allocations_sites(struct allocations *allocations);

void allocations_enter(struct ingest *ingest, struct thread *thread,
                       const struct allocator_event *event, uint64_t size, uint32_t site);
/* `address` is 0 after a failure. */
void allocations_return(struct ingest *ingest, struct thread *thread,
                        const struct allocator_event *event, uint64_t address);
void allocations_free(struct ingest *ingest, struct thread *thread,
                      const struct allocator_event *event);
/* For the block that a free or a realloc is given. */
void allocations_release(struct process *process, uint64_t address);
void allocations_exec(struct ingest *ingest, struct process *process);
/* For when its calls are no longer seen. */
void allocations_forget(struct process *process);

/* The live block that holds `address`, if its site is known; else NULL. */
const struct heap_block *allocations_find(const struct ingest *ingest,
                                          const struct process *process, uint64_t address);
/* A probe on a function's return hides its caller. This puts back what the call's site says.
 * The thread must have `open_calls`. */
uint32_t allocations_mend_stack(struct ingest *ingest, const struct thread *thread, uint32_t stack);

/* Drops the sites that no block has, if there are many. Then it returns true, and the collector
 * must send each stack again. */
bool allocations_settle(struct ingest *ingest);
/* Notes what the probes cost and what they missed. `probed` names their files. */
void allocations_note(struct ingest *ingest, const char *probed);
