/* Runs code on the made-up stack of trial.h, following only the registers that frames are made of.
 */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/unwind/trial.h"

enum {
    /* A function and one that it jumps to may each save both registers. */
    FRAME_SAVE_LIMIT = 4
};

/* A value that is not known is 0. */
struct frame_state {
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t link;
    size_t save_count;
    struct frame_save {
        uint64_t address;
        uint64_t value;
    } saves[FRAME_SAVE_LIMIT];
};

static inline struct frame_state frame_state_start(void)
{
    return (struct frame_state){TRIAL_STACK_POINTER, TRIAL_FRAME_POINTER, TRIAL_LINK};
}

/* A call is run together with its return. */
void frame_state_run(struct frame_state *state, const struct operation *operation);
