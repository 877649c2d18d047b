/* Writes a recording while it grows. Each flush leaves a file that opens.
 *
 * Rows gather in a batch, which belongs to one thread; several batches may share a writer. After
 * the first failed write nothing more is written, so the file stays a readable prefix. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/records.h"

struct recording_writer;
struct recording_batch;

/* Takes over `fd` and writes the file's header. `name` is for messages. */
struct recording_writer *recording_writer_create(int fd, const char *name);
void recording_writer_destroy(struct recording_writer *writer);
/* Fails, with the cause, once any write has. */
bool recording_writer_check(struct recording_writer *writer, GError **error);

/* When the segment began that has `time_ns`, of those in the file. */
uint64_t recording_writer_segment_at(struct recording_writer *writer, uint64_t time_ns);

struct recording_move {
    int fd;           /* of an empty file; it is taken over */
    uint64_t from_ns; /* the start of a segment */
    /* Called once the new file lacks nothing. No row is written until it returns. */
    bool (*publish)(void *context, GError **error);
    void *context;
};

/* Goes on in another file, which has none of the segments before `from_ns`. The old one must be
 * open for reading too, and stays in use if this fails. Other threads may write meanwhile. */
bool recording_writer_move(struct recording_writer *writer, const struct recording_move *move,
                           GError **error);

struct recording_batch *recording_batch_create(struct recording_writer *writer);
/* Flushes first. */
void recording_batch_destroy(struct recording_batch *batch);
/* Copies `row`, the struct of `table` in records.h, in which a NULL string stands for "". A batch
 * that has grown large flushes itself, though never among the symbols of one location. */
void recording_batch_add(struct recording_batch *batch, enum table table, const void *row);
/* Writes the rows table by table, in the order of enum table. So flush before a segment record. */
void recording_batch_flush(struct recording_batch *batch);
/* Flushes. The rows from now on are dropped with the segment that began at `time_ns`. */
void recording_batch_start_segment(struct recording_batch *batch, uint64_t time_ns);
