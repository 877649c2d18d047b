/* Registers, and the DWARF expressions that call frame information computes them with. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/architecture.h"

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t values[REGISTER_COUNT];
    uint64_t known; /* as bits */
};

struct memory {
    bool (*read_word)(const void *context, uint64_t address, uint64_t *value);
    const void *context;
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= REGISTER_BIT(number);
}

static inline bool registers_get(const struct registers *registers, uint64_t number,
                                 uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->values[number];
    return true;
}

/* False when it needs an unknown register or unreadable memory, or is not understood. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count, uint64_t frame_address,
                         const struct registers *registers, const struct memory *memory,
                         uint64_t *result);
