/* The part of the first screen that says where the core time went, and what to do about it. */
#pragma once

#include "output/screen.h"
#include "query/table.h"

/* Each takes the summary, which must have core time. */
void text_verdict_print_bar(const struct result_table *summary, const struct screen *screen);
void text_verdict_print_remarks(const struct result_table *summary, const struct screen *screen);

/* Prints at most `limit`, and returns how many that leaves out. */
uint32_t text_verdict_print_findings(const struct result_table *findings,
                                     const struct screen *screen, uint32_t limit);
