/* Checks that rows keep the promises in reader.h, so that no code after the reader has to. */
#pragma once

#include "recording/reader.h"

/* Starts zeroed. */
struct validator {
    uint32_t counts[TABLE_LIMIT]; /* of the ids declared so far */
    uint64_t time_ns;
    uint64_t chunk_count;
    bool ended;
};

bool validator_accepts(struct validator *validator, const struct recording_chunk *chunk);
