/* A table's cells as JSON values, for whoever builds other JSON from them. */
#pragma once

#include <jansson.h>

#include "query/table.h"

/* Fifteen digits keep every nanosecond of eleven days, and print 0.1 as 0.1. */
#define OUTPUT_JSON_FLAGS (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* Null for NULL. Bytes that are not UTF-8 become escapes. */
json_t *output_json_text(const char *text);
json_t *output_json_texts(const GPtrArray *texts);
json_t *output_json_cell(const struct result_table *table, const struct cell *cell,
                         enum column column);
/* An object of the table's data columns. */
json_t *output_json_row(const struct result_table *table, uint32_t row);
