/* The kernel's own reports of one process tree's mappings, names and execs, on the same clock as
 * the events. They are complete even for a process that is gone before anyone could look at it. */
#pragma once

#include "collect/perf_rings.h"
#include "ingest/merge.h"
#include "ingest/tasks.h"

struct side_band_listener {
    struct ingest *ingest;
    /* Code that the process's current layout has rules for was replaced. May be NULL. */
    void (*on_stale_layout)(void *context, const struct process *process);
    void *context;
};

struct side_band;

/* Reads `rings`, which it does not own. `listener` is first used when a source is consumed. Appends
 * a struct merge_source for each ring to `sources`. */
struct side_band *side_band_create(const struct perf_rings *rings,
                                   const struct side_band_listener *listener, GArray *sources);
void side_band_destroy(struct side_band *side_band);

/* The event that makes these reports. Other records that it is asked for are passed over. */
struct perf_event_attr side_band_event(void);
