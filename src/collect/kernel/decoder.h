/* The reading side of a CPU's channel: hands its records to ingest, and teaches the walker the
 * rules that unwinding its stack copies turns up. It makes no system calls. */
#pragma once

#include "collect/kernel/channel.h"
#include "ingest/ingest.h"

/* What the decoders of all CPUs share. */
struct decoding {
    struct ingest *ingest;
    struct rule_set *rule_sets;
    struct stack_hole (*holes)[HOLE_WAYS];
    uint64_t ring_size;
    uint64_t addresses[STACK_FRAME_LIMIT];
};

struct decoder {
    struct decoding *decoding;
    struct channel *channel;
    uint32_t cpu;
    bool is_census;   /* so `cpu` is that of its last event */
    bool is_for_heap; /* so its stacks are sites */
    uint64_t head;    /* the channel's, when it was last read */
    uint64_t tail; /* ahead of the channel's, which is costly to write while the kernel reads it */
    uint32_t last_stack;
    uint32_t last_kernel_stack;
    const struct raw_stack *last_copy; /* in the ring, until the event that it came with is read */
    struct open_file files[FILE_SLOT_COUNT];
    bool in_gap;
};

void decoder_deinit(struct decoder *decoder);

/* A struct merge_source's function, for a struct decoder. */
uint64_t decoder_consume(void *context, uint64_t limit_ns);
/* Call before each merge, after reading the clock for its watermark. */
void decoder_begin_drain(struct decoder *decoder);
/* Call after each merge, to give the room back and let the kernel ask for the next one. */
void decoder_end_drain(struct decoder *decoder);
/* Ends a gap that is open as the recording ends. */
void decoder_finish(struct decoder *decoder);
