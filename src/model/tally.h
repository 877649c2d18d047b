/* The per-event path: adds events to a profile's usages, samples and waits as they go by. */
#pragma once

#include "model/profile.h"

/* It tells `reader` which events it has no need of. */
struct tally *tally_create(struct profile *profile, const struct profile_options *options,
                           struct recording_reader *reader);
void tally_destroy(struct tally *tally);
/* Takes segments, calls, threads and events, after the profile's code has seen the chunk. */
void tally_read(struct tally *tally, const struct recording_chunk *chunk);
/* Counts what is still going on at the profile's end. */
void tally_finish(struct tally *tally);
