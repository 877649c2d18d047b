/* The recorder's side of the preloaded sampler: its file, its variables and its mailbox. */
#pragma once

#include "collect/user/sampler/mailbox.h"
#include "collect/user/samples.h"

struct preload {
    struct mailbox *mailbox; /* NULL without a sampler */
    uint32_t slot_count;     /* these two are also there, where the program could change them */
    uint64_t period_ns;
};

/* The rate that it would have if asked for `rate_hz`, which may be 0. */
uint32_t preload_rate_hz(uint32_t rate_hz);

/* Returns the variables that make a program load it, or NULL. Either way, deinit it. */
char **preload_init(struct preload *preload, uint32_t rate_hz, GError **error);
/* The program's timers end at their next tick. */
void preload_deinit(struct preload *preload);

void preload_pause(const struct preload *preload, bool is_paused);

/* The sample in a slot, or NULL. It stays there until it is released. */
const struct mailbox_sample *preload_peek(const struct preload *preload, uint32_t slot);
/* Whether a sample is being written there. */
bool preload_is_claimed(const struct preload *preload, uint32_t slot);
void preload_release(const struct preload *preload, uint32_t slot);
/* It points into the slot. */
struct taken_sample preload_sample(const struct preload *preload,
                                   const struct mailbox_sample *sample);
