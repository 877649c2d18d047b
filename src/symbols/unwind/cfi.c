#include "symbols/unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

/* rbx, rbp and r12 to r15: without a rule of their own they are unchanged. libdw's default rules
 * leave rbx out. */
#define CALLEE_SAVED (1U << 3 | 1U << 6 | 0xfU << 12)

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
    if (count == 0)
        return CALLEE_SAVED >> number & 1 && registers_get(registers, number, value);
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
    *registers = caller;
    uint32_t needed = 1U << REGISTER_STACK_POINTER | 1U << REGISTER_INSTRUCTION_POINTER;
    return (caller.known & needed) == needed;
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
    return dwarf_frame_register(row, REGISTER_INSTRUCTION_POINTER, space, &operations, &count) ==
               0 &&
           count == 0 && operations == space;
}

/* A row is made compact by taking one step on a made-up stack in which each word holds its own
 * address plus LOADED. The results then show which register they came from, at what offset, and
 * through how many loads. */
#define TRIAL_STACK_POINTER (INT64_C(1) << 40)
#define TRIAL_FRAME_POINTER (INT64_C(2) << 40)
#define LOADED (INT64_C(1) << 48)

static bool read_trial_word(const void *context, uint64_t address, uint64_t *value)
{
    (void)context;
    *value = address + LOADED;
    return true;
}

static int64_t trial_distance(const struct registers *caller, unsigned number, uint64_t origin)
{
    return (int64_t)(caller->values[number] - origin);
}

static struct unwind_rule read_trial(const struct registers *caller, uint64_t stack_pointer,
                                     uint64_t frame_pointer)
{
    uint64_t anchor = caller->values[REGISTER_STACK_POINTER];
    bool indirect = anchor >= LOADED;
    anchor -= indirect ? LOADED : 0;
    bool from_frame_pointer = anchor > (TRIAL_STACK_POINTER + TRIAL_FRAME_POINTER) / 2;
    int64_t anchor_offset =
        (int64_t)(anchor - (from_frame_pointer ? frame_pointer : stack_pointer));

    int64_t return_offset = trial_distance(caller, REGISTER_INSTRUCTION_POINTER, anchor + LOADED);
    /* gcc realigns a stack by saving the old stack pointer in the new frame, with a copy of the
     * return address in the usual place above the frame pointer. */
    if (indirect && from_frame_pointer && return_offset == LOADED - 8)
        return_offset = (int64_t)(frame_pointer + 8 - anchor);

    bool unchanged = caller->values[REGISTER_FRAME_POINTER] == frame_pointer;
    int64_t saved_offset =
        unchanged ? 0 : trial_distance(caller, REGISTER_FRAME_POINTER, anchor + LOADED);
    if (anchor_offset != (int32_t)anchor_offset || return_offset != (int8_t)return_offset ||
        return_offset == 0 || saved_offset != (int8_t)saved_offset ||
        (saved_offset == 0 && !unchanged))
        return unwind_stop_rule(UNWIND_NEEDS_REGISTERS);
    return (struct unwind_rule){
        .anchor_offset = (int32_t)anchor_offset,
        .frame_pointer_offset = (int16_t)saved_offset,
        .return_offset = (int8_t)return_offset,
        .flags =
            (from_frame_pointer ? RULE_FROM_FRAME_POINTER : 0) | (indirect ? RULE_INDIRECT : 0),
    };
}

static struct unwind_rule try_step(Dwarf_Frame *row, uint64_t address, uint64_t shift)
{
    struct registers registers = {0};
    registers_set(&registers, REGISTER_INSTRUCTION_POINTER, address);
    registers_set(&registers, REGISTER_STACK_POINTER, TRIAL_STACK_POINTER + shift);
    registers_set(&registers, REGISTER_FRAME_POINTER, TRIAL_FRAME_POINTER + shift);
    struct memory memory = {.read_word = read_trial_word};
    if (!cfi_step(row, &registers, &memory))
        return unwind_stop_rule(UNWIND_NEEDS_REGISTERS);
    return read_trial(&registers, TRIAL_STACK_POINTER + shift, TRIAL_FRAME_POINTER + shift);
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
