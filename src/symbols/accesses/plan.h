/* The operations that a thread runs just before and after one address, in their order. */
#pragma once

#include "symbols/accesses.h"
#include "symbols/accesses/outline.h"
#include "symbols/accesses/step.h"

enum {
    /* Unoptimised code takes a dozen operations to work out an element's address. */
    STEPS_BEFORE = 20,
    STEPS_AFTER = 12,
};

struct planned_step {
    struct code_step step;
    bool is_local;      /* its memory is a variable of the frame, if the frame pointer is one */
    bool feeds_address; /* what it loads goes into the address of a later access */
};

struct plan {
    uint8_t count;
    uint8_t done_count; /* those that have run */
    uint8_t sure_count; /* those that have, or come before the next branch */
    struct planned_step steps[];
};

/* Free it with g_free. */
struct plan *plan_create(const struct outline *outline, struct listing *code, uint64_t address);

size_t plan_resolve(const struct plan *plan, const struct stopped_thread *thread,
                    struct access accesses[ACCESS_LIMIT]);
/* `access` is to a watched word, which may be smaller or larger than it. This gives it its own
 * address, and fails if that is not known well enough. */
bool plan_find_watched(const struct plan *plan, const struct stopped_thread *thread,
                       struct access *access);
