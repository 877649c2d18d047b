#include "symbols/unwind/unwinder.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/unwind/cfi.h"
#include "symbols/unwind/inference.h"

enum {
    /* In a signal's frame, from the saved stack pointer, which is its rule's anchor. */
    SAVED_LINK_OFFSET = (REGISTER_RETURN_ADDRESS - REGISTER_STACK_POINTER) * 8
};

bool stack_copy_read(const void *context, uint64_t address, uint64_t *value)
{
    const struct stack_copy *copy = context;
    uint64_t offset = address - copy->address;
    if (address >= copy->hole_address + copy->hole_size)
        offset -= copy->hole_size;
    else if (address + sizeof *value > copy->hole_address)
        return false;
    if (offset >= copy->size || copy->size - offset < sizeof *value)
        return false;
    memcpy(value, copy->bytes + offset, sizeof *value);
    return true;
}

static struct unwind_rule rule_at(const struct code_place *place)
{
    if (place->binary)
        return binary_rule(place->binary, place->address);
    return place->file_missing ? unwind_stop_rule(UNWIND_NO_FILE) : frame_pointer_rule();
}

static bool end_walk(struct walk *walk, enum walk_end end)
{
    walk->end = end;
    return false;
}

/* Up to its return address, since a copy needs nothing from below that. */
static void note_frame(struct walk *walk, uint64_t address, uint64_t end)
{
    if (walk->count > 1 && end > address && end - address > walk->largest_frame.size)
        walk->largest_frame =
            (struct frame_extent){address, end - address, walk->addresses[walk->count - 1] + 1};
}

static bool read_slots(struct unwind_rule rule, uint64_t anchor, const struct stack_copy *copy,
                       const struct registers *registers, struct unwind_slots *values)
{
    struct unwind_slots slots = unwind_slot_addresses(rule, anchor);
    uint64_t return_address = registers->values[REGISTER_RETURN_ADDRESS];
    uint64_t stack_pointer = 0;
    uint64_t frame_pointer = 0;
    bool are_read =
        unwind_uses_link(rule) || (stack_copy_read(copy, slots.return_address, &return_address) &&
                                   stack_copy_read(copy, slots.stack_pointer, &stack_pointer) &&
                                   stack_copy_read(copy, slots.frame_pointer, &frame_pointer));
    *values =
        (struct unwind_slots){return_address & code_address_mask(), stack_pointer, frame_pointer};
    return are_read;
}

static bool step_by_rule(struct unwind_rule rule, const struct stack_copy *copy,
                         struct registers *registers, struct walk *walk)
{
    if (rule.flags & RULE_STOP) {
        walk->stop = (enum unwind_stop)rule.return_offset;
        return end_walk(walk, WALK_STOPPED);
    }
    struct unwind_frame frame = {
        .stack_pointer = registers->values[REGISTER_STACK_POINTER],
        .frame_pointer = registers->values[REGISTER_FRAME_POINTER],
    };
    uint64_t anchor = unwind_anchor(rule, &frame);
    note_frame(walk, frame.stack_pointer, anchor + rule.return_offset + sizeof(uint64_t));
    struct unwind_slots values;
    if (!read_slots(rule, anchor, copy, registers, &values))
        return end_walk(walk, WALK_PAST_COPY);
    if (!unwind_step(rule, anchor, values, &frame))
        return end_walk(walk, WALK_LOST);

    registers->known &= REGISTER_BIT(REGISTER_FRAME_POINTER);
    registers_set(registers, REGISTER_INSTRUCTION_POINTER, frame.code_address);
    registers_set(registers, REGISTER_STACK_POINTER, frame.stack_pointer);
    if (rule.frame_pointer_offset)
        registers_set(registers, REGISTER_FRAME_POINTER, frame.frame_pointer);
    uint64_t link = 0;
    if (HAS_LINK_REGISTER && rule.flags & RULE_SIGNAL &&
        stack_copy_read(copy, anchor + SAVED_LINK_OFFSET, &link))
        registers_set(registers, REGISTER_RETURN_ADDRESS, link);
    return true;
}

/* Keeps track of every register, which only hand-written code and a few prologues need. */
static bool step_by_row(const struct code_place *place, const struct stack_copy *copy,
                        struct registers *registers)
{
    Dwarf_Frame *row = place->binary ? binary_row(place->binary, place->address) : NULL;
    struct memory memory = {stack_copy_read, copy};
    struct registers caller = *registers;
    bool stepped = row && cfi_step(row, &caller, &memory);
    if (stepped) {
        uint64_t *resume_address = &caller.values[REGISTER_INSTRUCTION_POINTER];
        *resume_address =
            unwind_code_address(*resume_address & code_address_mask(), cfi_is_signal_frame(row));
        *registers = caller;
    }
    free(row);
    return stepped;
}

static void walk_from_start(const struct unwinder *unwinder, const struct stack_copy *copy,
                            bool track_all_registers, struct walk *walk)
{
    struct registers registers = copy->registers;
    for (bool going = true; going;) {
        uint64_t address = registers.values[REGISTER_INSTRUCTION_POINTER];
        struct code_place place;
        if (walk->count == walk->capacity) {
            walk->end = WALK_TOO_DEEP;
            return;
        }
        if (!unwinder->find_code(unwinder->context, address, &place)) {
            walk->end = WALK_LOST;
            return;
        }
        walk->addresses[walk->count++] = address;
        struct unwind_rule rule = rule_at(&place);
        if (unwinder->on_rule)
            unwinder->on_rule(unwinder->context, address, rule);
        if (!infer_registers(unwinder, copy, &place, rule, &registers)) {
            walk->end = WALK_LACKS_REGISTER;
            return;
        }
        going = (track_all_registers && step_by_row(&place, copy, &registers)) ||
                step_by_rule(rule, copy, &registers, walk);
    }
}

void unwind(const struct unwinder *unwinder, const struct stack_copy *copy, struct walk *walk)
{
    size_t first = walk->count;
    walk_from_start(unwinder, copy, false, walk);
    if (walk->end == WALK_STOPPED && walk->stop == UNWIND_NEEDS_REGISTERS) {
        walk->count = first;
        walk_from_start(unwinder, copy, true, walk);
    }
    if (walk->end == WALK_STOPPED && walk->stop == UNWIND_NEEDS_REGISTERS &&
        !(copy->registers.known & REGISTER_BIT(REGISTER_FRAME_POINTER)))
        walk->end = WALK_LACKS_REGISTER;
}

void unwind_registers(const struct unwinder *unwinder, const struct stack_copy *copy,
                      const struct frame_visitor *visitor)
{
    struct registers registers = copy->registers;
    for (size_t count = 0; count < visitor->limit; count++) {
        struct code_place place;
        if (!unwinder->find_code(unwinder->context, registers.values[REGISTER_INSTRUCTION_POINTER],
                                 &place) ||
            !infer_registers(unwinder, copy, &place, rule_at(&place), &registers))
            return;
        struct registers own = registers;
        if (!step_by_row(&place, copy, &registers))
            return;
        visitor->on_frame(visitor->context, &own, registers.values[REGISTER_STACK_POINTER]);
    }
}
