/* Reads a recording from front to back, one chunk of rows at a time, in memory that does not grow
 * with the file, unless its beginning was dropped.
 *
 * What it hands out is valid: the run record comes first, new ids are consecutive, every id refers
 * to an earlier row, a stack's caller is a smaller id, an event that needs a thread has one, CPUs
 * are below RECORDING_CPU_LIMIT and event times never go back. Unknown tables and columns are
 * skipped. A file that was cut short simply ends, without an end record; one that is damaged,
 * foreign or too new fails with a message that says which. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/records.h"

enum {
    RECORDING_CPU_LIMIT = 65536
};

struct recording_chunk {
    enum table table;
    const void *rows; /* the struct of `table`; they and their strings live until the next read */
    size_t row_count; /* 0 at the end of the file */
};

struct recording_reader;

struct recording_reader *recording_reader_create(const char *path, GError **error);
void recording_reader_destroy(struct recording_reader *reader);

bool recording_reader_next(struct recording_reader *reader, struct recording_chunk *chunk,
                           GError **error);
/* Passes over the next `count` chunks of events, unread and unchecked. The file must not be a pipe.
 */
void recording_reader_skip_events(struct recording_reader *reader, uint64_t count);
/* How much of the file has been read, from 0 to 1. */
double recording_reader_progress(const struct recording_reader *reader);
