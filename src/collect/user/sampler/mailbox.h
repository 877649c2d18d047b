/* The System V shared memory through which the preloaded sampler hands over samples.
 *
 * A slot goes from free to claimed to full in the program, and back to free in the recorder. Nobody
 * ever waits, so either side may die at any moment. The program could write anything here. */
#pragma once

#include <stdint.h>

/* Its value is the segment's id, a colon and the secret, in decimal. */
#define MAILBOX_VARIABLE "WEFT_SAMPLER"

enum {
    MAILBOX_STACK_SIZE = 32 << 10,
    MAILBOX_REGISTER_LIMIT = 33,
    MAILBOX_NAMESPACE_SIZE = 32,
};

enum slot_state {
    SLOT_FREE,
    SLOT_CLAIMED,
    SLOT_FULL,
};

enum mailbox_state {
    MAILBOX_OPEN,
    MAILBOX_PAUSED,
    MAILBOX_CLOSED,
};

struct mailbox_sample {
    uint32_t pid;
    uint32_t tid;
    uint32_t period_count; /* that it stands for */
    uint32_t unload_count; /* of libraries, in its process */
    uint64_t number;       /* among all the samples, in time order */
    uint64_t stack_address;
    uint64_t stack_size;
    uint64_t registers[MAILBOX_REGISTER_LIMIT]; /* in the order of a signal's context */
    uint64_t stack[MAILBOX_STACK_SIZE / sizeof(uint64_t)];
};

struct mailbox {
    uint64_t secret; /* tells it from a later segment with the same id */
    uint64_t period_ns;
    char pid_namespace[MAILBOX_NAMESPACE_SIZE]; /* the recorder's, as /proc/self/ns/pid names it */
    uint32_t state;                             /* enum mailbox_state */
    uint32_t slot_count;                        /* a multiple of 16 */
    uint64_t sample_count;
    uint64_t dropped_count;
    uint32_t slot_states[]; /* followed by as many struct mailbox_sample */
};

static inline struct mailbox_sample *mailbox_samples(struct mailbox *mailbox, uint32_t slot_count)
{
    return (struct mailbox_sample *)(mailbox->slot_states + slot_count);
}
