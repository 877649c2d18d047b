#include "collect/user/samples.h"

#include <time.h>

#include "ingest/accesses.h"
#include "ingest/words.h"

enum {
    FRAME_LIMIT = 4096
};

enum stack_root samples_unwind(struct ingest *ingest, struct process *process,
                               const struct stack_copy *copy, bool is_cut, struct walk *walk)
{
    static uint64_t addresses[FRAME_LIMIT];
    *walk = (struct walk){addresses, FRAME_LIMIT};
    if (!copy->registers.known)
        return STACK_UNSUPPORTED;
    stacks_unwind(ingest, process, copy, NULL, walk);
    return stacks_root_of(walk->end == WALK_PAST_COPY && is_cut ? WALK_TOO_DEEP : walk->end,
                          walk->stop);
}

uint32_t samples_add_stack(struct ingest *ingest, struct process *process,
                           const struct stack_copy *copy, bool is_cut)
{
    struct walk walk;
    enum stack_root root = samples_unwind(ingest, process, copy, is_cut, &walk);
    return stacks_add(ingest, process, walk.addresses, walk.count, root);
}

void samples_add(struct ingest *ingest, struct thread *thread, uint32_t cpu,
                 const struct taken_sample *sample)
{
    if (!ingest->started || ingest->is_paused)
        return;
    struct event_record event = {
        .kind = EVENT_SAMPLE,
        .cpu = cpu,
        .amount = sample->weight_ns,
        .stack = samples_add_stack(ingest, thread->process, &sample->copy, sample->is_cut),
        .flags = sample->is_in_kernel ? EVENT_IN_KERNEL : 0,
    };
    if (!sample->is_in_kernel)
        words_examine_sample(ingest, &event, &sample->copy.registers);
    if (event.address)
        words_name_through_copy(ingest, thread->process, event.stack, event.address, &sample->copy);
    tasks_add_event(ingest, &event, thread, NULL, 0);
    accesses_add_sampled(ingest, thread, &event, &sample->copy);
}

void samples_note_loss(struct ingest *ingest)
{
    ingest_add_note(ingest,
                    "The recorder fell behind and lost some samples, so hotspots are less exact.");
}

uint64_t scheduler_tick_ns(void)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return (uint64_t)resolution.tv_nsec;
}
