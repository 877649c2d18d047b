/* Runs an operation on registers of which only some are known, forwards or backwards. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/unwind/expression.h"

struct code_step {
    uint64_t address;
    struct operation operation;
    struct effects effects;
};

struct code_step step_read(struct listing *code, uint64_t address);

static inline bool step_uses_memory(const struct code_step *step)
{
    return step->effects.memory.kind == OPERAND_MEMORY;
}

/* The registers that an operand's address or value is made of, as bits. */
uint64_t operand_registers(const struct operand *operand);
/* Those that its result is made of. */
uint64_t step_sources(const struct code_step *step);
/* `load_bias` turns the file's addresses into the process's. */
bool step_address(const struct code_step *step, const struct registers *registers,
                  uint64_t load_bias, uint64_t *address);
/* What it leaves in its target. `loaded` is what its memory holds, or NULL if that is unknown. */
bool step_result(const struct code_step *step, const struct registers *registers,
                 uint64_t load_bias, const uint64_t *loaded, uint64_t *result);
/* Both turn the registers into those on the other side of it. */
void step_run(const struct code_step *step, struct registers *registers, uint64_t load_bias,
              const uint64_t *loaded);
void step_undo(const struct code_step *step, struct registers *registers);
