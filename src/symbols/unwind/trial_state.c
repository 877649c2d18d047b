#include "symbols/unwind/trial_state.h"

enum {
    WORD_BYTES = 8
};

/* NULL for a register that is not followed. */
static uint64_t *find_register(struct trial_state *state, int number)
{
    if (number == REGISTER_STACK_POINTER)
        return &state->stack_pointer;
    if (number == REGISTER_FRAME_POINTER)
        return &state->frame_pointer;
    return number == REGISTER_RETURN_ADDRESS ? &state->link : NULL;
}

static uint64_t *register_of(struct trial_state *state, const struct operand *operand)
{
    return operand->kind == OPERAND_REGISTER ? find_register(state, operand->base) : NULL;
}

static uint64_t moved(uint64_t value, int64_t distance)
{
    return value ? value + (uint64_t)distance : 0;
}

static uint64_t address_of(struct trial_state *state, const struct operand *memory)
{
    const uint64_t *base = find_register(state, memory->base);
    return base && memory->index == NO_REGISTER ? moved(*base, memory->number) : 0;
}

static uint64_t load(const struct trial_state *state, uint64_t address)
{
    for (size_t i = MIN(state->save_count, TRIAL_SAVE_LIMIT); i-- > 0;) {
        if (state->saves[i].address == address)
            return state->saves[i].value;
    }
    return state->save_count > TRIAL_SAVE_LIMIT ? 0 : moved(address, TRIAL_LOADED);
}

static void store(struct trial_state *state, uint64_t address, const struct operand *source)
{
    const uint64_t *value = register_of(state, source);
    if (address && value && state->save_count++ < TRIAL_SAVE_LIMIT)
        state->saves[state->save_count - 1] = (struct trial_save){address, *value};
}

static uint64_t pop(struct trial_state *state)
{
    uint64_t value = load(state, state->stack_pointer);
    state->stack_pointer = moved(state->stack_pointer, WORD_BYTES);
    return value;
}

static uint64_t value_of(struct trial_state *state, const struct operand *operand)
{
    if (operand->size != WORD_BYTES)
        return 0;
    if (operand->kind == OPERAND_MEMORY)
        return load(state, address_of(state, operand));
    const uint64_t *value = register_of(state, operand);
    return value ? *value : 0;
}

static uint64_t result_of(struct trial_state *state, const struct operation *operation)
{
    const struct operand *second = &operation->second;
    switch (operation->kind) {
    case OPERATION_MOVE:
        return value_of(state, second);
    case OPERATION_TAKE_ADDRESS:
        return address_of(state, second);
    case OPERATION_POP:
        return pop(state);
    case OPERATION_ADD:
    case OPERATION_SUBTRACT:
        if (second->kind != OPERAND_NUMBER)
            return 0;
        return moved(value_of(state, &operation->first),
                     operation->kind == OPERATION_ADD ? second->number : -second->number);
    default:
        return 0;
    }
}

void trial_state_run(struct trial_state *state, const struct operation *operation)
{
    if (operation->kind == OPERATION_CALL) {
        state->link = 0;
    } else if (operation->kind == OPERATION_PUSH) {
        state->stack_pointer = moved(state->stack_pointer, -WORD_BYTES);
        store(state, state->stack_pointer, &operation->first);
    } else if (operation->kind == OPERATION_LEAVE) {
        state->stack_pointer = state->frame_pointer;
        state->frame_pointer = pop(state);
    } else if (operation->kind == OPERATION_MOVE && operation->target.kind == OPERAND_MEMORY) {
        store(state, address_of(state, &operation->target), &operation->second);
    } else if (operation->kind != OPERATION_RETURN) {
        uint64_t result = result_of(state, operation);
        uint64_t *target = register_of(state, &operation->target);
        if (target)
            *target = result;
    }
}
