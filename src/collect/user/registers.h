/* The registers of a sample, from the order in which they come to DWARF's. */
#pragma once

#include "base/cursor.h"
#include "symbols/unwind/unwinder.h"

/* For perf's sample_regs_user. There are REGISTER_COUNT of them. */
extern const uint64_t perf_register_mask;

/* Reads the registers and the stack that end a perf sample. A 32-bit program's are not known. */
bool registers_read_sample(struct cursor *fields, struct stack_copy *copy, bool *is_cut);
struct registers registers_from_context(const uint64_t *values);

/* Whether they are those of a thread on its way out of a system call, where that shows. */
bool registers_leave_system_call(const struct registers *registers);
