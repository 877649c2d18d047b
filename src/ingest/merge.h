/* Merges streams that are each in time order into one, up to a watermark.
 *
 * Read the clock for the watermark before merging. Whatever caused a record older than that was
 * published before it, so causes come before effects even when a record turns up late. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MERGE_EMPTY UINT64_MAX

struct merge_source {
    /* Handles the stream's records up to and including `limit_ns`. Returns the time of the next
     * one, or MERGE_EMPTY. */
    uint64_t (*consume)(void *context, uint64_t limit_ns);
    void *context;
    uint64_t next_ns; /* for the merge's own use */
};

/* Reorders `sources`. */
void merge_until(struct merge_source *sources, size_t count, uint64_t watermark_ns);
