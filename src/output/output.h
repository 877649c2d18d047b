/* Writes a table as text, CSV or JSON. Whatever bytes a name holds, it stays one piece of text.
 * These leave a failed write in the stream's error flag. */
#pragma once

#include <stdio.h>

#include "output/screen.h"
#include "query/table.h"

/* Both are UTF-8 in any locale, and are written row by row. */
void output_json(const struct result_table *table, FILE *stream);
void output_csv(const struct result_table *table, FILE *stream);

/* `path` is the recording's, for the commands that the summary suggests. */
void output_text(const struct result_table *table, const char *path, const struct screen *screen);
