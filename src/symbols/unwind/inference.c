#include "symbols/unwind/inference.h"

#include "symbols/code/arm64.h"
#include "symbols/code/arm64_stub.h"

enum {
    /* How far up a leaf's caller may keep its return address. gcc keeps it at the very bottom. */
    RETURN_SLOT_REACH = 1024
};

/* An address in a file, and what is added to that at run time. */
struct site {
    struct code_place place;
    uint64_t bias;
};

/* False unless the word at `slot` can be a return address. `call` is then the byte before it. */
static bool find_call(const struct unwinder *unwinder, const struct stack_copy *copy, uint64_t slot,
                      struct site *call)
{
    uint64_t word = 0;
    if (!stack_copy_read(copy, slot, &word))
        return false;
    uint64_t address = unwind_code_address(word & code_address_mask(), false);
    if (!unwinder->find_code(unwinder->context, address, &call->place))
        return false;
    call->bias = address - call->place.address;
    return !call->place.binary || binary_may_return_to(call->place.binary, call->place.address);
}

/* Fills in the frame pointer if the rule needs it. 0 if that cannot be done. */
static uint64_t find_return_slot(const struct code_place *place, struct unwind_rule rule,
                                 struct unwind_frame *frame)
{
    uint64_t depth = 0;
    if (rule.flags & RULE_FROM_FRAME_POINTER &&
        !(place->binary && binary_frame_depth(place->binary, place->address, &depth)))
        return 0;
    frame->frame_pointer = frame->stack_pointer + depth;
    return unwind_slot_addresses(rule, unwind_anchor(rule, frame)).return_address;
}

static bool infer_frame_pointer(const struct unwinder *unwinder, const struct stack_copy *copy,
                                const struct code_place *place, struct unwind_rule rule,
                                struct registers *registers)
{
    struct unwind_frame frame = {.stack_pointer = registers->values[REGISTER_STACK_POINTER]};
    uint64_t slot = find_return_slot(place, rule, &frame);
    if (!slot || !find_call(unwinder, copy, slot, &(struct site){0}))
        return false;
    registers_set(registers, REGISTER_FRAME_POINTER, frame.frame_pointer);
    return true;
}

/* Where a direct call goes, in its own file or through a stub to the leaf's; else address 0. */
static struct site callee_of(struct site call, struct site leaf)
{
    uint64_t return_address = call.place.address + 1;
    call.place.address = arm64_call_target(binary_file(call.place.binary), return_address);
    const char *name = call.place.address
                           ? linkage_import(binary_linkage(call.place.binary), return_address)
                           : NULL;
    if (!name)
        return call;
    leaf.place.address = linkage_export(binary_linkage(leaf.place.binary), name);
    return leaf;
}

/* The runtime address after the function's only call of the leaf that has its own return address at
 * `slot`; else 0. */
static uint64_t find_only_call(struct site function, struct site leaf, uint64_t stack_pointer,
                               uint64_t slot)
{
    struct binary *binary = function.place.binary;
    const struct range *extent = binary_function(binary, function.place.address);
    if (!extent)
        return 0;
    struct cursor code = elf_file_bytes_at(binary_file(binary), extent->start);
    uint64_t found = 0;
    for (uint64_t at = extent->start; at < extent->end && !code.failed; at += INSTRUCTION_BYTES) {
        if (!is_direct_call((uint32_t)cursor_number(&code, INSTRUCTION_BYTES)))
            continue;
        struct site call = {{binary, at + INSTRUCTION_BYTES - 1}, function.bias};
        struct site callee = callee_of(call, leaf);
        if (callee.place.binary != leaf.place.binary ||
            callee.place.address != leaf.place.address ||
            find_return_slot(&call.place, binary_rule(binary, call.place.address),
                             &(struct unwind_frame){.stack_pointer = stack_pointer}) != slot)
            continue;
        if (found)
            return 0;
        found = function.bias + at + INSTRUCTION_BYTES;
    }
    return found;
}

/* A leaf's return address is nowhere in memory, but its caller's is. The call before that one shows
 * which function the caller is, and that function's code shows where it calls the leaf. */
static bool infer_link(const struct unwinder *unwinder, const struct stack_copy *copy,
                       const struct code_place *place, struct unwind_rule rule,
                       struct registers *registers)
{
    const struct range *extent = binary_function(place->binary, place->address);
    if (!extent || rule.flags & RULE_FROM_FRAME_POINTER)
        return false;
    struct site leaf = {{place->binary, extent->start},
                        registers->values[REGISTER_INSTRUCTION_POINTER] - place->address};
    uint64_t stack_pointer = registers->values[REGISTER_STACK_POINTER] + rule.anchor_offset;
    uint64_t link = 0;
    for (uint64_t slot = stack_pointer; !link && slot < stack_pointer + RETURN_SLOT_REACH;
         slot += sizeof link) {
        struct site call;
        if (find_call(unwinder, copy, slot, &call) && call.place.binary)
            link = find_only_call(callee_of(call, leaf), leaf, stack_pointer, slot);
    }
    if (link)
        registers_set(registers, REGISTER_RETURN_ADDRESS, link);
    return link != 0;
}

bool infer_registers(const struct unwinder *unwinder, const struct stack_copy *copy,
                     const struct code_place *place, struct unwind_rule rule,
                     struct registers *registers)
{
    if (unwind_uses_link(rule) && !(registers->known & REGISTER_BIT(REGISTER_RETURN_ADDRESS)) &&
        !infer_link(unwinder, copy, place, rule, registers))
        return false;
    return !(rule.flags & RULE_FROM_FRAME_POINTER) ||
           registers->known & REGISTER_BIT(REGISTER_FRAME_POINTER) ||
           infer_frame_pointer(unwinder, copy, place, rule, registers);
}
