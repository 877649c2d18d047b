/* Adds up the events that tell of accesses to memory. Only hot lines are kept apart. */
#pragma once

#include "model/profile.h"

struct access_tally *access_tally_create(struct profile *profile);
void access_tally_destroy(struct access_tally *tally);

/* `index` is that of its sum in the profile. */
void access_tally_add_sample(struct access_tally *tally, const struct event_record *event,
                             uint32_t index);
void access_tally_add_watch(struct access_tally *tally, const struct event_record *event);
/* Returns its STEP_ACCESS, or a STEP_NONE if it needs none. */
struct step access_tally_add_access(struct access_tally *tally, const struct event_record *event,
                                    uint32_t usage);
void access_tally_finish(struct access_tally *tally);
