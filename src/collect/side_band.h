/* The kernel's own reports of one process tree's mappings, names and execs, on the same clock as
 * the events. They are complete even for a process that is gone before anyone could look at it. */
#pragma once

#include "ingest/merge.h"
#include "ingest/tasks.h"

struct side_band_listener {
    struct ingest *ingest;
    /* Code that the process's current layout has rules for was replaced. */
    void (*on_stale_layout)(void *context, const struct process *process);
    void *context;
};

struct side_band;

/* `listener` is first used when a source is consumed. Adds to `epoll_fd` what fills up. A process
 * that already `has_threads` takes a descriptor for each of them and each CPU. */
struct side_band *side_band_create(pid_t pid, bool has_threads, int cpu_count, int epoll_fd,
                                   const struct side_band_listener *listener, GError **error);
void side_band_destroy(struct side_band *side_band);

/* Appends a struct merge_source for each CPU. */
void side_band_add_sources(struct side_band *side_band, GArray *sources);
