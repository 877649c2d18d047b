/* A rule is found by taking one step on a made-up stack, in which each word holds its own address
 * plus TRIAL_LOADED. The results then show which register they came from, at what offset, and
 * through how many loads. */
#pragma once

#include "symbols/unwind/expression.h"
#include "symbols/unwind/rule.h"

#define TRIAL_STACK_POINTER (INT64_C(1) << 40)
#define TRIAL_FRAME_POINTER (INT64_C(2) << 40)
#define TRIAL_LINK (INT64_C(4) << 40)
#define TRIAL_LOADED (INT64_C(1) << 48)

/* Whether `value` is a register's, `origin`, plus an offset. */
static inline bool trial_is_near(uint64_t value, uint64_t origin)
{
    return value - origin + INT32_MAX <= UINT32_MAX;
}

/* The rule that leads to `caller`, or a stop rule if it has no compact form. The step began with
 * `shift` added to the stack pointer and the frame pointer. */
struct unwind_rule trial_rule(const struct unwind_slots *caller, uint64_t shift);
