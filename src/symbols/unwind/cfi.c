#include "symbols/unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/unwind/trial.h"

static bool recover(Dwarf_Frame *row, int number, uint64_t frame_address,
                    const struct registers *registers, const struct memory *memory, uint64_t *value)
{
    Dwarf_Op space[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_register(row, number, space, &operations, &count) != 0)
        return false;
    if (count == 0 && number == REGISTER_STACK_POINTER) {
        *value = frame_address;
        return true;
    }
    /* libdw's default rules leave rbx out. */
    if (count == 0)
        return CALLEE_SAVED_REGISTERS >> number & 1 && registers_get(registers, number, value);
    if (!expression_evaluate(operations, count, frame_address, registers, memory, value))
        return false;
    uint8_t last = operations[count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ||
           memory->read_word(memory->context, *value, value);
}

bool cfi_step(Dwarf_Frame *row, struct registers *registers, const struct memory *memory)
{
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    uint64_t frame_address = 0;
    if (dwarf_frame_cfa(row, &operations, &count) != 0 ||
        !expression_evaluate(operations, count, 0, registers, memory, &frame_address))
        return false;

    struct registers caller = {0};
    for (int number = 0; number < REGISTER_COUNT; number++) {
        uint64_t value = 0;
        if (recover(row, number, frame_address, registers, memory, &value))
            registers_set(&caller, number, value);
    }
    uint64_t return_address = 0;
    bool can_return = registers_get(&caller, REGISTER_RETURN_ADDRESS, &return_address);
    /* The call has overwritten the caller's own link register. */
    caller.known &= ~REGISTER_BIT(REGISTER_RETURN_ADDRESS);
    registers_set(&caller, REGISTER_INSTRUCTION_POINTER, return_address);
    *registers = caller;
    return can_return && caller.known & REGISTER_BIT(REGISTER_STACK_POINTER);
}

bool cfi_is_signal_frame(Dwarf_Frame *row)
{
    bool is_signal_frame = false;
    dwarf_frame_info(row, NULL, NULL, &is_signal_frame);
    return is_signal_frame;
}

static bool has_no_caller(Dwarf_Frame *row)
{
    Dwarf_Op space[3];
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    return dwarf_frame_register(row, REGISTER_RETURN_ADDRESS, space, &operations, &count) == 0 &&
           count == 0 && operations == space;
}

static bool read_trial_word(const void *context, uint64_t address, uint64_t *value)
{
    (void)context;
    *value = address + TRIAL_LOADED;
    return true;
}

static struct unwind_rule try_step(Dwarf_Frame *row, uint64_t address, uint64_t shift)
{
    struct registers registers = {0};
    if (HAS_LINK_REGISTER)
        registers_set(&registers, REGISTER_RETURN_ADDRESS, TRIAL_LINK);
    registers_set(&registers, REGISTER_INSTRUCTION_POINTER, address);
    registers_set(&registers, REGISTER_STACK_POINTER, TRIAL_STACK_POINTER + shift);
    registers_set(&registers, REGISTER_FRAME_POINTER, TRIAL_FRAME_POINTER + shift);
    struct memory memory = {.read_word = read_trial_word};
    if (!cfi_step(row, &registers, &memory))
        return unwind_stop_rule(UNWIND_NEEDS_REGISTERS);
    struct unwind_slots caller = {registers.values[REGISTER_INSTRUCTION_POINTER],
                                  registers.values[REGISTER_STACK_POINTER],
                                  registers.values[REGISTER_FRAME_POINTER]};
    return trial_rule(&caller, shift);
}

struct unwind_rule cfi_compact(Dwarf_Frame *row, uint64_t address)
{
    if (has_no_caller(row))
        return unwind_stop_rule(UNWIND_ENTRY);
    /* A row that rounds a register gives different offsets on the two trials. */
    struct unwind_rule rule = try_step(row, address, 0);
    struct unwind_rule shifted = try_step(row, address, 8);
    if (memcmp(&rule, &shifted, sizeof rule) != 0)
        return unwind_stop_rule(UNWIND_NEEDS_REGISTERS);
    if (!(rule.flags & RULE_STOP) && cfi_is_signal_frame(row))
        rule.flags |= RULE_SIGNAL;
    return rule;
}
