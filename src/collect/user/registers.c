#include "collect/user/registers.h"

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

struct registers registers_from_perf(const uint64_t *values)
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

struct registers registers_from_perf(const uint64_t *values)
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
