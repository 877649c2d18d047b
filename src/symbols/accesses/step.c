#include "symbols/accesses/step.h"

#include "symbols/cursor_extras.h"

struct code_step step_read(struct listing *code, uint64_t address)
{
    return (struct code_step){address, listing_operation(code, address),
                              listing_effects(code, address)};
}

uint64_t operand_registers(const struct operand *operand)
{
    if (operand->kind < OPERAND_REGISTER)
        return 0;
    return (operand->base != NO_REGISTER ? REGISTER_BIT(operand->base) : 0) |
           (operand->index != NO_REGISTER ? REGISTER_BIT(operand->index) : 0);
}

uint64_t step_sources(const struct code_step *step)
{
    const struct operation *operation = &step->operation;
    bool is_copy = operation->kind >= OPERATION_MOVE && operation->kind <= OPERATION_TAKE_ADDRESS;
    return operand_registers(&operation->second) |
           (is_copy ? 0 : operand_registers(&operation->first));
}

static bool address_of(const struct operand *memory, const struct registers *registers,
                       uint64_t load_bias, uint64_t *address)
{
    if (memory->kind != OPERAND_MEMORY || memory->is_thread_local ||
        operand_registers(memory) & ~registers->known)
        return false;
    *address =
        (uint64_t)memory->number + (memory->is_in_file ? load_bias : 0) +
        (memory->base != NO_REGISTER ? registers->values[memory->base] : 0) +
        (memory->index != NO_REGISTER ? registers->values[memory->index] * memory->scale : 0);
    return true;
}

bool step_address(const struct code_step *step, const struct registers *registers,
                  uint64_t load_bias, uint64_t *address)
{
    return address_of(&step->effects.memory, registers, load_bias, address);
}

static uint64_t cut(uint64_t value, uint8_t size)
{
    return size < sizeof value ? value & ((UINT64_C(1) << size * CHAR_BIT) - 1) : value;
}

static bool value_of(const struct operand *operand, const struct registers *registers,
                     const uint64_t *loaded, uint64_t *value)
{
    if (operand->kind == OPERAND_NUMBER) {
        *value = (uint64_t)operand->number;
        return true;
    }
    if (operand->kind == OPERAND_MEMORY && loaded)
        *value = *loaded;
    else if (operand->kind != OPERAND_REGISTER || operand->is_high_byte ||
             !registers_get(registers, (uint64_t)operand->base, value))
        return false;
    *value = cut(*value, operand->size);
    return true;
}

static bool combine(enum operation_kind kind, uint64_t first, uint64_t second, uint64_t *result)
{
    switch (kind) {
    case OPERATION_ADD:
        *result = first + second;
        return true;
    case OPERATION_SUBTRACT:
        *result = first - second;
        return true;
    case OPERATION_AND:
        *result = first & second;
        return true;
    case OPERATION_OR:
        *result = first | second;
        return true;
    case OPERATION_XOR:
        *result = first ^ second;
        return true;
    case OPERATION_SHIFT_LEFT:
        *result = first << second % 64;
        return true;
    case OPERATION_MULTIPLY:
        *result = first * second;
        return true;
    default:
        return false;
    }
}

bool step_result(const struct code_step *step, const struct registers *registers,
                 uint64_t load_bias, const uint64_t *loaded, uint64_t *result)
{
    const struct operation *operation = &step->operation;
    uint64_t first = 0;
    uint64_t second = 0;
    if (operation->kind == OPERATION_TAKE_ADDRESS)
        return address_of(&operation->second, registers, load_bias, result);
    if (!value_of(&operation->second, registers, loaded, &second))
        return false;
    if (operation->kind != OPERATION_MOVE && operation->kind != OPERATION_EXTEND_SIGN)
        return value_of(&operation->first, registers, loaded, &first) &&
               combine(operation->kind, first, second, result);
    *result = operation->kind == OPERATION_MOVE
                  ? second
                  : (uint64_t)sign_extend(second, (size_t)operation->second.size * CHAR_BIT);
    return true;
}

/* Writing less than four bytes of a register keeps the rest of it. */
static bool replaces_register(const struct operand *target)
{
    return target->kind == OPERAND_REGISTER && target->size >= sizeof(uint32_t);
}

void step_run(const struct code_step *step, struct registers *registers, uint64_t load_bias,
              const uint64_t *loaded)
{
    const struct operand *target = &step->operation.target;
    uint64_t result = 0;
    bool is_known =
        replaces_register(target) && step_result(step, registers, load_bias, loaded, &result);
    registers->known &= ~step->effects.written_registers;
    if (is_known)
        registers_set(registers, (unsigned)target->base, cut(result, target->size));
}

void step_undo(const struct code_step *step, struct registers *registers)
{
    const struct operation *operation = &step->operation;
    const struct operand *target = &operation->target;
    const struct operand *second = &operation->second;
    uint64_t after = 0;
    bool is_known = replaces_register(target) && value_of(target, registers, NULL, &after);
    registers->known &= ~step->effects.written_registers;
    if (!is_known)
        return;

    bool adds = operation->kind == OPERATION_ADD;
    uint64_t amount = 0;
    if (operation->kind == OPERATION_MOVE && second->kind == OPERAND_REGISTER &&
        second->size == sizeof after)
        registers_set(registers, (unsigned)second->base, after);
    else if ((adds || operation->kind == OPERATION_SUBTRACT) &&
             operation->first.kind == OPERAND_REGISTER && operation->first.base == target->base &&
             value_of(second, registers, NULL, &amount))
        registers_set(registers, (unsigned)target->base,
                      cut(adds ? after - amount : after + amount, target->size));
}
