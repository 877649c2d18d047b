/* Writes what the machine is like, and what else goes on in it while the program runs. */
#pragma once

#include "ingest/ingest.h"

struct surroundings {
    struct load *load;
    uint64_t due_ns;     /* when to measure next; 0 before the first time */
    uint64_t segment_ns; /* in which it last did */
};

void surroundings_init(struct surroundings *surroundings);
void surroundings_deinit(struct surroundings *surroundings);

/* It is also due as a segment starts, so that no row covers time that is dropped without it. */
bool surroundings_are_due(const struct surroundings *surroundings, const struct ingest *ingest);
/* Covers the time since the last call, unless the recording is paused. It must have started. */
void surroundings_measure(struct surroundings *surroundings, struct ingest *ingest);
