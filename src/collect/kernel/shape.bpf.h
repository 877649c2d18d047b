/* Recognises a stack that was walked before, at a tenth of the cost of walking it.
 *
 * Each step of a walk depends only on the words that the steps before it read. So if the same words
 * are in the same places, the stack is the same. A walk leaves behind its shape, the list of those
 * places; the next event at that code address and depth hashes the words there, and looks for the
 * result among the keys of the stacks already sent. */
#pragma once

#include "collect/kernel/ring.bpf.h"

/* Part of every key. The recorder changes it to have all stacks sent again. */
__u64 key_salt;

/* Set before loading, to code_address_mask(). */
const volatile __u64 address_mask;

/* Signatures depend on the stack pointer, so they would give each thread keys of its own. */
INLINE __u64 as_address(__u64 word)
{
    return IS_ARM64 ? word & address_mask : word;
}

INLINE __u64 window_word(const struct walker *walker, __u64 offset)
{
    barrier_var(offset);
    return as_address(*(const __u64 *)&walker->window[offset & (STACK_WINDOW_SIZE - 1)]);
}

INLINE bool read_window(struct walker *walker, __u64 address, __u64 size)
{
    barrier_var(size);
    walker->window_size = 0;
    if (size > STACK_WINDOW_SIZE || size < 8 ||
        bpf_probe_read_user(walker->window, size, (const void *)address) != 0)
        return false;
    walker->window_address = address;
    walker->window_size = size - 7;
    return true;
}

INLINE __u64 shape_place(const struct walker *walker, __u64 code_address)
{
    __u64 depth = walker->stack_top - walker->stack_pointer;
    return mix(walker->layout + code_address, depth << 32);
}

INLINE struct stack_shape *shape_at(struct channel *channel, __u64 place)
{
    return &channel->shapes[place >> 32 & (SHAPE_COUNT - 1)];
}

INLINE __u64 hash_word(__u64 hash, __u64 word)
{
    return (hash + word) * HASH_MULTIPLIER;
}

/* Frame pointers count from the stack pointer, so that the threads of a pool share their keys. */
INLINE __u64 shape_key(const struct stack_shape *shape, __u64 words_hash,
                       const struct pt_regs *registers)
{
    __u64 frame_pointer = (frame_pointer_of(registers) - registers->sp) & shape->frame_pointer_mask;
    if (HAS_LINK_REGISTER && shape->uses_link)
        words_hash = hash_word(words_hash, as_address(link_of(registers)));
    return mix(words_hash ^ key_salt, shape->hash + frame_pointer) | KEY_FIRST_HASH;
}

/* Returns the stack's key, or KEY_NONE when it has to be walked. */
INLINE __u64 recognise_stack(struct channel *channel, const struct pt_regs *registers)
{
    struct walker *walker = &channel->walker;
    __u64 place = shape_place(walker, instruction_pointer_of(registers));
    const struct stack_shape *shape = shape_at(channel, place);
    __u64 stack_pointer = walker->stack_pointer;
    walker->window_size = 0;
    if (shape->place != place || !read_window(walker, stack_pointer, shape->size))
        return KEY_NONE;

    __u64 hash = 0;
    __u64 count = shape->slot_count;
#pragma nounroll
    for (__u64 i = 0; i < SHAPE_SLOT_LIMIT && i != count; i++) {
        __u64 offset = shape->offsets[i];
        __u64 is_frame_pointer = offset & 1;
        barrier_var(is_frame_pointer);
        __u64 word = window_word(walker, offset & ~7ULL);
        hash = hash_word(hash, word - is_frame_pointer * stack_pointer);
    }
    __u64 key = shape_key(shape, hash, registers);
    return *ring_sent_slot(channel, key) == key ? key : KEY_NONE;
}

INLINE void shape_begin(struct walker *walker, __u64 code_address)
{
    walker->shape.place = shape_place(walker, code_address);
    walker->shape.hash = mix(walker->layout, code_address);
    walker->shape.frame_pointer_mask = 0;
    walker->shape.size = 0;
    walker->shape.slot_count = 0;
    walker->shape.uses_link = false;
    walker->has_shape = true;
    walker->hash = 0;
    walker->frame_pointer_slot = 0;
}

INLINE void shape_add_word(struct walker *walker, __u64 address, __u64 word, bool is_frame_pointer)
{
    struct stack_shape *shape = &walker->shape;
    __u64 offset = address - walker->stack_pointer;
    __u64 count = shape->slot_count;
    walker->hash = hash_word(walker->hash, word - is_frame_pointer * walker->stack_pointer);
    shape->hash = hash_word(shape->hash, offset);
    /* The pages inside a larger frame may be absent, which would fail the one read. */
    if (offset >= STACK_WINDOW_SIZE || offset > shape->size + STACK_PAGE_SIZE || offset % 8 != 0 ||
        count >= SHAPE_SLOT_LIMIT) {
        walker->has_shape = false;
        return;
    }
    shape->offsets[count] = offset + is_frame_pointer;
    shape->slot_count = count + 1;
    shape->size = higher(shape->size, offset + 8);
}

/* Call before the step is taken. */
INLINE void shape_add_step(struct walker *walker, struct unwind_rule rule,
                           struct unwind_slots slots, __u64 return_address)
{
    if (rule.flags & RULE_INDIRECT)
        walker->has_shape = false;
    if (rule.flags & RULE_FROM_FRAME_POINTER) {
        if (walker->frame_pointer_slot)
            shape_add_word(walker, walker->frame_pointer_slot, walker->frame.frame_pointer, true);
        else
            walker->shape.frame_pointer_mask = ~0ULL;
    }
    shape_add_word(walker, slots.return_address, return_address, false);
    if (rule.frame_pointer_offset)
        walker->frame_pointer_slot = slots.frame_pointer;
}

/* For the innermost frame. */
INLINE void shape_add_link(struct walker *walker, struct unwind_rule rule)
{
    walker->shape.uses_link = true;
    if (rule.flags & RULE_FROM_FRAME_POINTER)
        walker->shape.frame_pointer_mask = ~0ULL;
}

/* Returns the key of the stack just walked, and keeps its shape if it has one. */
INLINE __u64 shape_end(struct channel *channel, const struct pt_regs *registers)
{
    struct walker *walker = &channel->walker;
    struct stack_shape *shape = &walker->shape;
    shape->hash = mix(shape->hash, walker->end);
    if (walker->has_shape && walker->end < UNWIND_NEEDS_REGISTERS)
        bpf_probe_read_kernel(shape_at(channel, shape->place), sizeof *shape, shape);
    return shape_key(shape, walker->hash, registers);
}
