/* What one row of call frame information, as libdw gives it, says about the caller. */
#pragma once

#include "symbols/unwind/expression.h"
#include "symbols/unwind/rule.h"

/* The row as a compact rule, or a stop rule if it has no such form. `address` is the code's. */
struct unwind_rule cfi_compact(Dwarf_Frame *row, uint64_t address);

/* Replaces `registers` with the caller's, as far as they can be known. False unless that includes
 * the stack pointer and the instruction pointer. */
bool cfi_step(Dwarf_Frame *row, struct registers *registers, const struct memory *memory);

bool cfi_is_signal_frame(Dwarf_Frame *row);
