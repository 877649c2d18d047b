/* The compact unwind rule and the one step that follows it. The walker in the kernel and the one in
 * the recorder both use this file, so it needs no C library and does no I/O: the caller asks which
 * stack slots a step needs, reads them in its own way, and hands back their values. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "symbols/architecture.h"

enum unwind_flag {
    RULE_FROM_FRAME_POINTER = 1 << 0, /* the anchor is an offset from it, not the stack pointer */
    RULE_INDIRECT = 1 << 1,           /* the caller's stack pointer is stored at the anchor */
    RULE_SIGNAL = 1 << 2,             /* the caller was interrupted, so it has no return address */
    RULE_STOP = 1 << 3,               /* no step: `return_offset` is an enum unwind_stop */
    RULE_FROM_LINK = 1 << 4, /* the return address is still in the link register: no word is read */
};

enum unwind_stop {
    UNWIND_ENTRY, /* the thread began here */
    UNWIND_NO_INFORMATION,
    UNWIND_BAD_INFORMATION,
    UNWIND_NO_FILE,         /* the code's file could not be opened */
    UNWIND_NEEDS_REGISTERS, /* only the full unwinder can go on */
};

/* gcc keeps an arm64 frame's return address at its bottom, so that offset can be large too. */
struct unwind_rule {
    __s64 anchor_offset : 28;       /* usually the anchor is the caller's stack pointer */
    __s64 return_offset : 23;       /* of the return address, from the anchor */
    __u64 flags : 5;                /* enum unwind_flag */
    __s64 frame_pointer_offset : 8; /* of its saved copy, from the return address; 0 if unchanged */
};

union unwind_rule_bits {
    struct unwind_rule rule;
    __u64 bits; /* never 0 for a rule */
};

struct unwind_frame {
    /* Inside the instruction being run: the instruction pointer, or a return address less one. */
    __u64 code_address;
    __u64 stack_pointer;
    __u64 frame_pointer;
};

/* The three words that a step reads: first their addresses, then their values. A word that the rule
 * does not need is the return address again, so that a reader has no cases to tell apart. */
struct unwind_slots {
    __u64 return_address;
    __u64 stack_pointer;
    __u64 frame_pointer;
};

#define UNWIND_INLINE static inline __attribute__((always_inline, unused))

UNWIND_INLINE struct unwind_rule unwind_stop_rule(enum unwind_stop stop)
{
    return (struct unwind_rule){.return_offset = stop, .flags = RULE_STOP};
}

/* A return address may lie past the end of its function, or on the next line. */
UNWIND_INLINE __u64 unwind_code_address(__u64 resume_address, bool interrupted)
{
    return interrupted ? resume_address : resume_address - 1;
}

UNWIND_INLINE bool unwind_uses_link(struct unwind_rule rule)
{
    return HAS_LINK_REGISTER && rule.flags & RULE_FROM_LINK;
}

UNWIND_INLINE __u64 unwind_anchor(struct unwind_rule rule, const struct unwind_frame *frame)
{
    __u64 base = rule.flags & RULE_FROM_FRAME_POINTER ? frame->frame_pointer : frame->stack_pointer;
    return base + rule.anchor_offset;
}

UNWIND_INLINE struct unwind_slots unwind_slot_addresses(struct unwind_rule rule, __u64 anchor)
{
    __u64 return_slot = anchor + rule.return_offset;
    return (struct unwind_slots){
        .return_address = return_slot,
        .stack_pointer = rule.flags & RULE_INDIRECT ? anchor : return_slot,
        .frame_pointer = return_slot + rule.frame_pointer_offset,
    };
}

/* Moves `frame` to its caller. False when the values cannot be a caller's. */
UNWIND_INLINE bool unwind_step(struct unwind_rule rule, __u64 anchor, struct unwind_slots values,
                               struct unwind_frame *frame)
{
    __u64 stack_pointer = rule.flags & RULE_INDIRECT ? values.stack_pointer : anchor;
    /* Only a signal handler can be on another stack than its caller. */
    bool interrupted = rule.flags & RULE_SIGNAL;
    __u64 least_frame_size = !unwind_uses_link(rule);
    if (values.return_address == 0 ||
        (stack_pointer < frame->stack_pointer + least_frame_size && !interrupted))
        return false;
    frame->code_address = unwind_code_address(values.return_address, interrupted);
    frame->stack_pointer = stack_pointer;
    if (rule.frame_pointer_offset)
        frame->frame_pointer = values.frame_pointer;
    return true;
}
