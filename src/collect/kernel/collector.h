/* The kernel collector: every switch and wake of a program and its descendants, and timer
 * samples, each with its stacks. The program gets no signals, no stops and no injected code.
 *
 * Only creating it and following the program need privilege. */
#pragma once

#include "ingest/ingest.h"

struct kernel_collector;

/* Unless it `attaches`, the next process that this thread forks is the program. `rate_hz` 0 is the
 * default rate. */
struct kernel_collector *kernel_collector_create(uint32_t rate_hz, bool attaches, GError **error);
void kernel_collector_destroy(struct kernel_collector *collector);

/* Call once the process exists and, for a new one, before it runs the program. */
bool kernel_collector_follow(struct kernel_collector *collector, pid_t pid, GError **error);
/* Fills in what the collector knows of the run, and how to name the kernel's addresses. */
void kernel_collector_describe(struct kernel_collector *collector, struct ingest_options *options);

/* Readable when it is time to drain, sooner than the caller's own interval. */
int kernel_collector_fd(const struct kernel_collector *collector);
/* Reports all that happened up to `watermark_ns`, which must be in the past. */
void kernel_collector_drain(struct kernel_collector *collector, struct ingest *ingest,
                            uint64_t watermark_ns);
/* Begins to report a process that is already running, with the threads that it has and where they
 * wait. The recording must have started. */
bool kernel_collector_take_census(struct kernel_collector *collector, struct ingest *ingest,
                                  pid_t pid, GError **error);
/* Switches and wakes are reported either way. */
void kernel_collector_sample(struct kernel_collector *collector, bool is_wanted);
/* Stops watching and fills in its counts. Kernel addresses can still be named. */
void kernel_collector_stop(struct kernel_collector *collector, struct end_record *end);
