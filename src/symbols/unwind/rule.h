/* The compact unwind rule and the one step that follows it. The walker in the kernel and the one in
 * the recorder both use this file, so it needs no C library and does no I/O: the caller asks which
 * stack slots a step needs, reads them in its own way, and hands back their values. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

enum unwind_flag {
    RULE_FROM_FRAME_POINTER = 1 << 0, /* the anchor is an offset from it, not the stack pointer */
    RULE_INDIRECT = 1 << 1,           /* the caller's stack pointer is stored at the anchor */
    RULE_SIGNAL = 1 << 2,             /* the caller was interrupted, so it has no return address */
    RULE_STOP = 1 << 3,               /* no step: `return_offset` is an enum unwind_stop */
};

enum unwind_stop {
    UNWIND_ENTRY, /* the thread began here */
    UNWIND_NO_INFORMATION,
    UNWIND_BAD_INFORMATION,
    UNWIND_NO_FILE,         /* the code's file could not be opened */
    UNWIND_NEEDS_REGISTERS, /* only the full unwinder can go on */
};

struct unwind_rule {
    __s32 anchor_offset;        /* usually the anchor is the caller's stack pointer */
    __s16 frame_pointer_offset; /* of its saved copy, from the anchor; 0 if it is unchanged */
    __s8 return_offset;         /* of the return address, from the anchor */
    __u8 flags;                 /* enum unwind_flag */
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
    return (struct unwind_rule){.return_offset = (__s8)stop, .flags = RULE_STOP};
}

/* A return address may lie past the end of its function, or on the next line. */
UNWIND_INLINE __u64 unwind_code_address(__u64 resume_address, bool interrupted)
{
    return interrupted ? resume_address : resume_address - 1;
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
        .frame_pointer =
            rule.frame_pointer_offset ? anchor + rule.frame_pointer_offset : return_slot,
    };
}

/* Moves `frame` to its caller. False when the values cannot be a caller's. */
UNWIND_INLINE bool unwind_step(struct unwind_rule rule, __u64 anchor, struct unwind_slots values,
                               struct unwind_frame *frame)
{
    __u64 stack_pointer = rule.flags & RULE_INDIRECT ? values.stack_pointer : anchor;
    /* Only a signal handler can be on another stack than its caller. */
    bool interrupted = rule.flags & RULE_SIGNAL;
    if (values.return_address == 0 || (stack_pointer <= frame->stack_pointer && !interrupted))
        return false;
    frame->code_address = unwind_code_address(values.return_address, interrupted);
    frame->stack_pointer = stack_pointer;
    if (rule.frame_pointer_offset)
        frame->frame_pointer = values.frame_pointer;
    return true;
}
