/* The function is read from start to end, since a switch's cases and a catch's handlers are the
 * target of no direct jump. Wherever two ways meet, their stack pointers have to agree. */
#include "symbols/unwind/frame_depth.h"

#include "base/cleanup.h"
#include "base/pair_map.h"
#include "symbols/unwind/trial_state.h"

enum {
    /* This takes some 10 ms. */
    LARGEST_FUNCTION_BYTES = 256 << 10
};

struct sweep {
    const struct range *function;
    struct trial_state state;
    struct trial_state body;        /* as it was last seen between prologue and epilogue */
    struct pair_map stack_pointers; /* by address */
};

static bool has_frame(const struct trial_state *state)
{
    return trial_is_near(state->frame_pointer, TRIAL_STACK_POINTER) &&
           state->frame_pointer >= state->stack_pointer;
}

static bool agrees_at(struct sweep *sweep, uint64_t address)
{
    uint64_t known = pair_map_get(&sweep->stack_pointers, address, 0);
    if (!known)
        pair_map_set(&sweep->stack_pointers, address, 0, sweep->state.stack_pointer);
    return !known || known == sweep->state.stack_pointer;
}

/* For code that the instruction before it does not lead to. */
static void resume_at(struct sweep *sweep, uint64_t address)
{
    uint64_t known = pair_map_get(&sweep->stack_pointers, address, 0);
    sweep->state = known == TRIAL_STACK_POINTER ? trial_state_start() : sweep->body;
    if (known)
        sweep->state.stack_pointer = known;
}

/* A call may have arguments on the stack, so it shows the body only until a jump does. */
static bool note_transfer(struct sweep *sweep, const struct operation *operation)
{
    bool jumps = operation->kind == OPERATION_JUMP || operation->kind == OPERATION_BRANCH;
    bool is_barer =
        !has_frame(&sweep->body) || sweep->state.stack_pointer > sweep->body.stack_pointer;
    if (has_frame(&sweep->state) && (jumps || (operation->kind == OPERATION_CALL && is_barer)))
        sweep->body = sweep->state;
    return !jumps || operation->destination <= sweep->function->start ||
           operation->destination >= sweep->function->end ||
           agrees_at(sweep, operation->destination);
}

static void sweep_deinit(struct sweep *sweep)
{
    pair_map_deinit(&sweep->stack_pointers);
}

bool frame_depth_at(const struct elf_file *file, const struct range *function, uint64_t address,
                    uint64_t *depth)
{
    struct listing code;
    if (function->end - function->start > LARGEST_FUNCTION_BYTES ||
        !listing_init(&code, file, address))
        return false;
    CLEANUP(sweep_deinit) struct sweep sweep = {function, trial_state_start(), trial_state_start()};
    struct trial_state found = {0};
    bool is_reached = true;
    for (uint64_t at = function->start; at < function->end;) {
        struct operation operation = listing_decode(&code, at);
        if (!is_reached)
            resume_at(&sweep, at);
        if (!operation.next || !sweep.state.stack_pointer || !agrees_at(&sweep, at) ||
            !note_transfer(&sweep, &operation))
            return false;
        if (at <= address)
            found = sweep.state;
        trial_state_run(&sweep.state, &operation);
        /* Padding leads nowhere, and neither may a call. */
        bool is_target = pair_map_get(&sweep.stack_pointers, operation.next, 0);
        is_reached = operation.may_fall_through &&
                     (is_reached || operation.kind != OPERATION_NOTHING) &&
                     !(is_target && operation.kind == OPERATION_CALL);
        at = operation.next;
    }
    *depth = found.frame_pointer - found.stack_pointer;
    return has_frame(&found);
}
