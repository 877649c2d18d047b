/* Questions about the stacks of finished code. An inlined function is a frame like any other. */
#pragma once

#include "model/code.h"

/* Replaces the contents of `frames` by the frames of an event, innermost first: those of
 * `kernel_stack`, then those of `stack` and, if that was cut, the frame that says why. */
void stack_expand(const struct code *code, uint32_t stack, uint32_t kernel_stack,
                  GPtrArray *frames);

/* The user's frame: the innermost outside the system's libraries and their inlined headers. If
 * there is none, the innermost of those that come closest. NULL for an empty stack. */
const struct frame *stack_user_frame(const struct code *code, uint32_t stack);

/* The same or, if that only wraps a lock, its caller. */
const struct frame *stack_lock_site(const struct code *code, uint32_t stack);

/* How a thread began. What the stack does not show is NULL. */
struct thread_start {
    /* The function that it was started with or, where that cannot be seen for lack of debug
     * information, the starter that was compiled for it. */
    const struct function *routine;
    const struct function *outermost; /* past the system's start-up code */
    bool is_closure;                  /* so the place that created it starts nothing else */
};
struct thread_start stack_thread_start(const struct code *code, uint32_t stack);

/* Labels each function that has no symbol with its commonest nearest named caller. `weights` has
 * one for each stack, and is used up. */
void stack_label_unnamed(struct code *code, uint64_t *weights);
