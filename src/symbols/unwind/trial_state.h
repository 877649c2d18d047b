/* Runs code on the made-up stack of trial.h, following only the registers that frames are made of.
 */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/unwind/trial.h"

enum {
    /* A function and one that it jumps to may each save both registers. */
    TRIAL_SAVE_LIMIT = 4
};

/* A value that is not known is 0. */
struct trial_state {
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint64_t link;
    size_t save_count;
    struct trial_save {
        uint64_t address;
        uint64_t value;
    } saves[TRIAL_SAVE_LIMIT];
};

static inline struct trial_state trial_state_start(void)
{
    return (struct trial_state){TRIAL_STACK_POINTER, TRIAL_FRAME_POINTER, TRIAL_LINK};
}

/* A call is run together with its return. */
void trial_state_run(struct trial_state *state, const struct operation *operation);
