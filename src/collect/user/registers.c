#include "collect/user/registers.h"

#include <linux/perf_event.h>
#include <stddef.h>

/* `places` has the index in `values` of each register, or is NULL if they are in order. */
static struct registers arrange(const uint64_t *values, const uint8_t *places)
{
    struct registers registers = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&registers, number, values[places ? places[number] : number]);
    return registers;
}

#if defined(__x86_64__)

/* All but the flags and the segment registers. */
const uint64_t perf_register_mask = 0xff01ff;

static struct registers registers_from_perf(const uint64_t *values)
{
    static const uint8_t places[] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
    return arrange(values, places);
}

struct registers registers_from_context(const uint64_t *values)
{
    static const uint8_t places[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    return arrange(values, places);
}

bool registers_leave_system_call(const struct registers *registers)
{
    /* The instruction keeps its return address there. */
    const unsigned rcx = 2;
    return registers->values[rcx] == registers->values[REGISTER_INSTRUCTION_POINTER];
}

#elif defined(__aarch64__)

const uint64_t perf_register_mask = (UINT64_C(1) << REGISTER_COUNT) - 1;

static struct registers registers_from_perf(const uint64_t *values)
{
    return arrange(values, NULL);
}

struct registers registers_from_context(const uint64_t *values)
{
    return arrange(values, NULL);
}

bool registers_leave_system_call(const struct registers *registers)
{
    (void)registers;
    return false;
}

#endif

bool registers_read_sample(struct cursor *fields, struct stack_copy *copy, bool *is_cut)
{
    uint64_t kind = cursor_number(fields, 8);
    if (kind == PERF_SAMPLE_REGS_ABI_NONE)
        return false;
    const uint64_t *registers = cursor_bytes(fields, REGISTER_COUNT * sizeof *registers);
    uint64_t room = cursor_number(fields, 8);
    *copy = (struct stack_copy){.bytes = cursor_bytes(fields, room)};
    copy->size = room ? cursor_number(fields, 8) : 0;
    *is_cut = copy->size == room;
    if (kind == PERF_SAMPLE_REGS_ABI_64 && !fields->failed)
        copy->registers = registers_from_perf(registers);
    copy->address = copy->registers.values[REGISTER_STACK_POINTER];
    return !fields->failed;
}
