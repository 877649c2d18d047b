/* Writes what the machine is like, and what else goes on in it while the program runs. */
#pragma once

#include "ingest/ingest.h"

struct surroundings {
    struct load *load;
    uint64_t due_ns; /* when to measure next; 0 before the first time */
};

void surroundings_init(struct surroundings *surroundings);
void surroundings_deinit(struct surroundings *surroundings);

/* Covers the time since the last call, unless the recording is paused. It must have started. */
void surroundings_measure(struct surroundings *surroundings, struct ingest *ingest);
