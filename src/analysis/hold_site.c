#include "analysis/hold_site.h"

#include "model/stacks.h"

static const struct frame *frame_from_top(const GPtrArray *frames, uint32_t depth)
{
    return depth < frames->len ? frames->pdata[frames->len - 1 - depth] : NULL;
}

const struct frame *hold_frame(const struct code *code, const struct hold *hold,
                               const struct function **inside)
{
    *inside = NULL;
    if (hold->unlock_stack == STACK_NONE || hold->stack == STACK_NONE)
        return stack_lock_site(code, hold->stack ?: hold->unlock_stack);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GPtrArray) releasing = g_ptr_array_new();
    stack_expand(code, hold->stack, STACK_NONE, frames);
    stack_expand(code, hold->unlock_stack, STACK_NONE, releasing);
    const struct frame *holder = NULL;
    bool is_same_call = true;
    for (uint32_t depth = 0; depth < MIN(frames->len, releasing->len); depth++) {
        const struct frame *frame = frame_from_top(frames, depth);
        const struct frame *releaser = frame_from_top(releasing, depth);
        /* A function that ends by unlocking jumps there, so only the call to it is left to see. */
        bool has_jumped = is_same_call && depth > 0 && releaser->function->origin < ORIGIN_USER;
        if (frame->function != releaser->function && !has_jumped)
            break;
        if (frame->function->origin == ORIGIN_USER && !frame->function->wraps_lock) {
            const struct frame *callee = frame_from_top(frames, depth + 1);
            holder = frame;
            *inside = callee ? callee->function : NULL;
        }
        is_same_call = frame == releaser;
    }
    return holder ?: stack_lock_site(code, hold->stack);
}
