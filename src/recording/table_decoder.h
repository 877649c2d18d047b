/* Turns the columns of a chunk back into rows. */
#pragma once

#include <glib.h>

#include "base/cursor.h"
#include "recording/schema.h"

/* Replaces the contents of `rows`. Their strings point into `chunk`. A column that the chunk lacks
 * is 0 or "", and one that the schema lacks is skipped. False when the chunk is malformed. */
bool table_decode(enum table table, struct cursor chunk, GByteArray *rows, size_t *row_count);
