#include "symbols/unwind/expression.h"

#include <dwarf.h>

enum {
    /* The longest expressions in real code, those of PLTs and OpenSSL, use three. */
    STACK_LIMIT = 16
};

struct machine {
    uint64_t stack[STACK_LIMIT];
    size_t depth;
    uint64_t frame_address;
    const struct registers *registers;
    const struct memory *memory;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_LIMIT)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (machine->depth == 0)
        return false;
    *value = machine->stack[--machine->depth];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    return registers_get(machine->registers, number, &value) && push(machine, value + offset);
}

static bool run_binary(struct machine *machine, uint8_t operation)
{
    uint64_t left = 0;
    uint64_t right = 0;
    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_or:
        return push(machine, left | right);
    case DW_OP_shl:
        return right < 64 && push(machine, left << right);
    case DW_OP_shr:
        return right < 64 && push(machine, left >> right);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

static bool run(struct machine *machine, const Dwarf_Op *operation)
{
    uint64_t top = 0;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(machine, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->frame_address);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + operation->number);
    case DW_OP_deref:
        return pop(machine, &top) &&
               machine->memory->read_word(machine->memory->context, top, &top) &&
               push(machine, top);
    case DW_OP_drop:
        return pop(machine, &top);
    case DW_OP_stack_value:
    case DW_OP_nop:
        return true;
    default:
        return run_binary(machine, operation->atom);
    }
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count, uint64_t frame_address,
                         const struct registers *registers, const struct memory *memory,
                         uint64_t *result)
{
    struct machine machine = {
        .frame_address = frame_address,
        .registers = registers,
        .memory = memory,
    };
    for (size_t i = 0; i < count; i++) {
        if (!run(&machine, &operations[i]))
            return false;
    }
    return pop(&machine, result);
}
