/* Keeps a recording to its last stretch of time. Now and then a thread of its own copies the
 * segments that are still wanted to a new file, which takes the old one's name. So the name always
 * stands for a file that opens, and one that a reader has open only ever grows. */
#pragma once

#include <stdatomic.h>

#include "collect/output_file.h"
#include "recording/writer.h"

struct trimmer {
    uint64_t keep_ns; /* 0 to keep everything */
    struct recording_writer *writer;
    const struct output_file *file;
    int fd;      /* the writer's */
    int control; /* this descriptor is made to listen for each new file; or -1 */

    uint64_t from_ns; /* what was last asked of the thread */
    GThread *thread;
    atomic_bool is_busy;
    bool has_failed;
};

/* How long segments should be, to keep that much. 0 for 0. */
uint64_t trimmer_segment_length_ns(uint64_t keep_ns);

/* Drops what is due, now that the file has all up to `written_ns`. It does not wait for that. Only
 * the first failure is reported; the recording goes on either way. */
bool trimmer_advance(struct trimmer *trimmer, uint64_t written_ns, GError **error);
/* Waits for the thread. Call it before closing anything that the trimmer was given. */
bool trimmer_finish(struct trimmer *trimmer, GError **error);
