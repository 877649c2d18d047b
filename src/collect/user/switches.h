/* Reads the starts, switches and exits that perf reports, and tells them in turn with the other
 * records. Where perf lost some, it marks a gap and finds the threads' states again. */
#pragma once

#include "collect/perf_rings.h"
#include "collect/user/story.h"
#include "ingest/merge.h"

struct switches;

/* Reads `rings` without consuming them. */
struct switches *switches_create(struct story *story, const struct perf_rings *rings);
void switches_destroy(struct switches *switches);

/* Adds the threads of a process that no record has told of, with the waits that they are in. */
void switches_take_census(struct switches *switches, pid_t pid);
/* Passes over the records of that process and its later children, until its next census. */
void switches_release(struct switches *switches, pid_t pid);
/* Reads past `watermark_ns`, and sights the threads that are blocked. Returns how many blocked. */
uint32_t switches_read(struct switches *switches, uint64_t watermark_ns);
/* A struct merge_source's function, which tells what was read. */
uint64_t switches_consume(void *context, uint64_t limit_ns);
/* Call after each merge. */
void switches_settle(struct switches *switches, uint64_t watermark_ns);
/* Ends a gap that is open as the recording ends, if its loss is known. */
void switches_stop(struct switches *switches);

/* Call before a sample is added. NULL for a thread that is not known. */
struct thread *switches_note_sample(struct switches *switches, uint32_t tid, uint64_t weight_ns);
