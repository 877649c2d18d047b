/* Works out the registers that a copy came without. /proc gives only the stack pointer and the
 * instruction pointer of a blocked thread. */
#pragma once

#include "symbols/unwind/unwinder.h"

/* Adds those that `rule`, the rule at `place`, needs. False when they are not certain. */
bool infer_registers(const struct unwinder *unwinder, const struct stack_copy *copy,
                     const struct code_place *place, struct unwind_rule rule,
                     struct registers *registers);
