/* The probes of --heap, on the allocator of one process. They follow it through exec, and its
 * children do not have them. */
#pragma once

#include "collect/kernel/loader.h"
#include "ingest/allocations.h"

struct heap_probes;

/* Probes each of the files at `paths` that has an allocator. It needs root. */
struct heap_probes *heap_probes_create(const struct probes *skeleton, pid_t pid,
                                       const GPtrArray *paths, GError **error);
/* Returns at once. The kernel takes them out within the next few seconds. */
void heap_probes_destroy(struct heap_probes *probes);

/* Notes what was probed, and what was not. */
void heap_probes_note(const struct heap_probes *probes, struct ingest *ingest);
