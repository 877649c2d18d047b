#include "symbols/unwind/inference.h"

/* False unless the word at `slot` can be a return address. `caller` is then the call's place. */
static bool find_caller(const struct unwinder *unwinder, const struct stack_copy *copy,
                        uint64_t slot, struct code_place *caller)
{
    uint64_t word = 0;
    if (!stack_copy_read(copy, slot, &word))
        return false;
    uint64_t address = unwind_code_address(word & code_address_mask(), false);
    return unwinder->find_code(unwinder->context, address, caller) &&
           (!caller->binary || binary_may_return_to(caller->binary, caller->address));
}

static bool infer_frame_pointer(const struct unwinder *unwinder, const struct stack_copy *copy,
                                const struct code_place *place, struct unwind_rule rule,
                                struct registers *registers)
{
    uint64_t depth = 0;
    if (!place->binary || !binary_frame_depth(place->binary, place->address, &depth))
        return false;
    struct unwind_frame frame = {.frame_pointer =
                                     registers->values[REGISTER_STACK_POINTER] + depth};
    uint64_t return_slot = unwind_slot_addresses(rule, unwind_anchor(rule, &frame)).return_address;
    if (!find_caller(unwinder, copy, return_slot, &(struct code_place){0}))
        return false;
    registers_set(registers, REGISTER_FRAME_POINTER, frame.frame_pointer);
    return true;
}

bool infer_registers(const struct unwinder *unwinder, const struct stack_copy *copy,
                     const struct code_place *place, struct unwind_rule rule,
                     struct registers *registers)
{
    if (rule.flags & RULE_FROM_FRAME_POINTER &&
        !(registers->known & REGISTER_BIT(REGISTER_FRAME_POINTER)) &&
        !infer_frame_pointer(unwinder, copy, place, rule, registers))
        return false;
    return !unwind_uses_link(rule) || registers->known & REGISTER_BIT(REGISTER_RETURN_ADDRESS);
}
