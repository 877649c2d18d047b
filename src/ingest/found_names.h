/* The names that were lately found for words among the variables of a stack. A stack is looked into
 * only as it blocks, so a wait that outlasts its segment takes its name from here. */
#pragma once

#include "ingest/data_request.h"
#include "recording/records.h"

struct found_names {
    GHashTable *rows;
    uint32_t segment;
};

void found_names_init(struct found_names *names);
void found_names_deinit(struct found_names *names);

/* `row` is copied. One without a name takes the place of what was known, too. */
void found_names_remember(struct found_names *names, const struct data_request *request,
                          const struct data_name_record *row);
/* The row for that word and stack, with the request's time. NULL if there is none, or if this
 * segment has it already. */
const struct data_name_record *found_names_repeat(struct found_names *names,
                                                  const struct data_request *request);
/* Forgets those that two segments have had no use for. */
void found_names_start_segment(struct found_names *names);
