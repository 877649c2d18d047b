/* A sample that comes with a copy of the stack, from perf or from the preloaded sampler. */
#pragma once

#include "ingest/stacks.h"

struct taken_sample {
    uint64_t weight_ns;
    struct stack_copy copy; /* without known registers, that of a 32-bit program */
    bool is_cut;            /* the copy is as large as it can be */
    bool is_in_kernel;
};

/* Unwinds it, and adds it at the recording's present time. */
void samples_add(struct ingest *ingest, struct thread *thread, uint32_t cpu,
                 const struct taken_sample *sample);

/* Unwinds `copy` into `walk`, whose addresses last until the next call. Returns the stack's root.
 */
enum stack_root samples_unwind(struct ingest *ingest, struct process *process,
                               const struct stack_copy *copy, bool is_cut, struct walk *walk);
/* The same, and returns its id in the recording. */
uint32_t samples_add_stack(struct ingest *ingest, struct process *process,
                           const struct stack_copy *copy, bool is_cut);

void samples_note_loss(struct ingest *ingest);

/* The time between two of the scheduler's ticks. */
uint64_t scheduler_tick_ns(void);
