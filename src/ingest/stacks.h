/* Turns runtime addresses and stack copies into stacks of the recording, by the mappings that the
 * process had at the time. */
#pragma once

#include "ingest/tasks.h"
#include "symbols/unwind/unwinder.h"

struct rule_listener {
    void (*on_rule)(void *context, uint64_t layout, uint64_t runtime_address,
                    struct unwind_rule rule);
    void *context;
};

/* The root for a walk that ended in this way. */
enum stack_root stacks_root_of(enum walk_end end, enum unwind_stop stop);

/* Continues `walk` through `copy`, and tells `listener` the rules that it meets. */
void stacks_unwind(struct ingest *ingest, struct process *process, const struct stack_copy *copy,
                   const struct rule_listener *listener, struct walk *walk);

void stacks_visit_frames(struct ingest *ingest, struct process *process,
                         const struct stack_copy *copy, const struct frame_visitor *visitor);

/* `addresses` are code addresses, innermost first. */
uint32_t stacks_add(struct ingest *ingest, struct process *process, const uint64_t *addresses,
                    size_t count, enum stack_root root);
/* The same, in another dictionary than the recording's. */
uint32_t stacks_add_to(struct dictionary *dictionary, struct ingest *ingest,
                       struct process *process, const uint64_t *addresses, size_t count,
                       enum stack_root root);
/* `addresses` are as the kernel gives them: where it is, and then return addresses. */
uint32_t stacks_add_kernel(struct ingest *ingest, const uint64_t *addresses, size_t count);
