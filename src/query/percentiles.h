/* How long the waits of each row were. */
#pragma once

#include "query/views.h"

/* Fills the percentiles to within 2%. `rows` has the row of each of the profile's waits, or NO_ROW.
 */
void percentiles_fill(const struct run *run, const uint32_t *rows);
