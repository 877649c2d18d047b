/* The words of memory that threads wait, spin or stall on: which one a sample is at, and what the
 * program calls them. Each is looked into once in a segment. */
#pragma once

#include "ingest/tasks.h"
#include "symbols/unwind/unwinder.h"

/* Adds to a sample in user space the flags for a polling loop, and the word that it is at. */
void words_examine_sample(struct ingest *ingest, struct event_record *sample,
                          const struct registers *registers);

/* Has `address` named, if it is in the data of one of the process's files. */
void words_name_global(struct ingest *ingest, struct process *process, uint32_t stack,
                       uint64_t address);
/* Whether its name could be found in a copy of this stack, and has not been looked for there. */
bool words_want_copy(struct ingest *ingest, struct process *process, uint32_t stack,
                     uint64_t address);
void words_name_through_copy(struct ingest *ingest, struct process *process, uint32_t stack,
                             uint64_t address, const struct stack_copy *copy);
/* Has the address of an EVENT_ACCESS named, wherever it is. False if that was done before. */
bool words_name_accessed(struct ingest *ingest, const struct thread *thread,
                         const struct event_record *access, const struct stack_copy *copy);
