/* How a batch hands its finished chunks to its writer. Private to those two. */
#pragma once

#include <endian.h>
#include <string.h>

#include "recording/writer.h"

/* In the place of a segment's time, for chunks that belong to none. They outlast every segment. */
#define OF_THE_RUN UINT64_MAX         /* the first row */
#define OF_ALL_TIMES (UINT64_MAX - 1) /* what is not said again in each segment */
#define OF_THIS_FILE (UINT64_MAX - 2) /* what a copy of the file says in its own way */

/* Writes them in one piece, unless the segment that began at `segment_ns` has been dropped. */
void chunk_sink_append(struct recording_writer *writer, uint64_t segment_ns, struct bytes chunks);
void chunk_sink_fail(struct recording_writer *writer, int error_number);

static inline void store_number(uint8_t *destination, uint64_t value, size_t size)
{
    uint64_t little_endian = htole64(value);
    memcpy(destination, &little_endian, size);
}
