#include "model/stacks.h"

#include "model/ballot.h"

/* A new thread passes through libc's clone and start_thread before it reaches its routine. */
#define LIBC_START_FRAMES 2

static void append_frames(const struct code *code, uint32_t location_id, GPtrArray *frames)
{
    const struct location *location = code_location(code, location_id);
    for (uint32_t i = 0; i < location->frame_count; i++)
        g_ptr_array_add(frames, (void *)code_frame(code, location->first_frame + i));
}

void stack_expand(const struct code *code, uint32_t stack, uint32_t kernel_stack, GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (uint32_t id = kernel_stack; id >= STACK_FIRST_ID; id = code_stack(code, id)->caller)
        append_frames(code, code_stack(code, id)->location, frames);
    for (uint32_t id = stack; id > STACK_WHOLE; id = code_stack(code, id)->caller)
        append_frames(code, code_stack(code, id)->location, frames);
}

const struct frame *stack_user_frame(const struct code *code, uint32_t stack)
{
    const struct frame *best = NULL;
    for (uint32_t id = stack; id > STACK_WHOLE; id = code_stack(code, id)->caller) {
        const struct location *location = code_location(code, code_stack(code, id)->location);
        for (uint32_t i = 0; i < location->frame_count; i++) {
            const struct frame *frame = code_frame(code, location->first_frame + i);
            if (frame->function->origin == ORIGIN_USER)
                return frame;
            if (!best || frame->function->origin > best->function->origin)
                best = frame;
        }
    }
    return best;
}

const struct frame *stack_lock_site(const struct code *code, uint32_t stack)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_expand(code, stack, STACK_NONE, frames);
    for (uint32_t depth = 0; depth < frames->len; depth++) {
        const struct frame *frame = frames->pdata[depth];
        if (frame->function->origin == ORIGIN_USER && !frame->function->wraps_lock)
            return frame;
    }
    return stack_user_frame(code, stack);
}

static bool starts_closure(const struct function *function)
{
    g_autofree char *closure = NULL;
    return origin_starts_closure(function->name, &closure);
}

struct thread_start stack_thread_start(const struct code *code, uint32_t stack)
{
    struct thread_start start = {0};
    if (code_stack(code, stack)->root != STACK_WHOLE)
        return start;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_expand(code, stack, STACK_NONE, frames);
    for (uint32_t depth = 0; depth < frames->len && !start.outermost; depth++) {
        const struct frame *frame = g_ptr_array_index(frames, frames->len - 1 - depth);
        const struct function *function = frame->function;
        /* In a static, stripped program only their place gives libc's frames away. */
        if (depth == 0 && function->origin == ORIGIN_USER && !function->has_symbol) {
            depth += LIBC_START_FRAMES - 1;
        } else if (function->origin > ORIGIN_SYSTEM) {
            start.outermost = function;
        } else if (!start.is_closure && starts_closure(function)) {
            /* With debug information the closure is a frame, even if it was inlined. */
            start.routine = *function->file ? NULL : function;
            start.is_closure = true;
        }
    }
    start.routine = start.routine ? start.routine : start.outermost;
    return start;
}

void stack_label_unnamed(struct code *code, uint64_t *weights)
{
    uint32_t count = code->stacks->len;
    for (uint32_t id = count - 1; id >= STACK_FIRST_ID; id--)
        weights[code_stack(code, id)->caller] += weights[id];

    struct ballot callers = {0};
    g_autofree const struct function **nearest_named = g_new0(const struct function *, count);
    for (uint32_t id = STACK_FIRST_ID; id < count; id++) {
        const struct stack *stack = code_stack(code, id);
        const struct location *location = code_location(code, stack->location);
        const struct function *named = nearest_named[stack->caller];
        for (uint32_t i = location->frame_count; i-- > 0;) {
            const struct function *function = code_frame(code, location->first_frame + i)->function;
            if (function->has_symbol)
                named = function;
            else if (named)
                ballot_vote(&callers, function->id, named->id, weights[id], named);
        }
        nearest_named[id] = named;
    }

    for (uint32_t id = 0; id < code->functions->len; id++) {
        struct function *function = g_ptr_array_index(code->functions, id);
        const struct function *caller = ballot_winner(&callers, id);
        function->named_caller = caller;
        if (caller)
            function->label =
                code_intern_printf(code, "%s" UNDER "%s)", function->name, caller->plain);
    }
    ballot_deinit(&callers);
}
