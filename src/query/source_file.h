/* Source text, shown only when it is what the program was built from.
 *
 * A file is read only if the recording has its fingerprint or the user's --source-map leads to it,
 * so a recording from elsewhere cannot make Weft print just any file. */
#pragma once

#include "query/views.h"

/* The lines of `path` as UTF-8, without their ends, which the table owns. NULL, with a note that
 * says why, if the file is missing or changed. */
GPtrArray *source_file_read(const struct run *run, const char *path);

/* The number of the line that closes the first block opened at or after `first_line`, or 0. */
uint32_t source_file_block_end(const GPtrArray *lines, uint32_t first_line);
