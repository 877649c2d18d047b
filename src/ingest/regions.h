/* What is around an address: a block of the heap, or memory that processes share, and which of its
 * own addresses each has that at. */
#pragma once

#include "ingest/tasks.h"

/* Writes the rows for the regions that hold `address`, each once in a segment. */
void regions_declare(struct ingest *ingest, struct process *process, uint64_t address);
/* A number that changes when `address` comes to be in another file, or a block from another site.
 */
uint64_t regions_origin(struct ingest *ingest, struct process *process, uint64_t address);
/* Where `other` has the byte that is at `address` in `process`; 0 if it has not. */
uint64_t regions_translate(struct ingest *ingest, struct process *process, uint64_t address,
                           struct process *other);
