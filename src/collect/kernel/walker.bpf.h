/* Takes the current thread's stacks, and sends each distinct one through the ring once.
 *
 * The walker knows only the rules that the recorder has taught it. At an address without one it
 * sends a copy of the stack, which the recorder unwinds and learns from. */
#pragma once

#include "collect/kernel/layout.bpf.h"
#include "collect/kernel/shape.bpf.h"

enum {
    /* A miss this close to the innermost frame is copied from there, with all registers. */
    RESTART_DISTANCE = 32 << 10,
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct rule_set) * RULE_SET_COUNT);
    __uint(max_entries, 1);
} rules SEC(".maps");

/* The recorder fills these. */
struct stack_hole stack_holes[HOLE_SET_COUNT][HOLE_WAYS];

struct walk_context {
    struct channel *channel;
    struct rule_set *rule_sets;
    struct task_struct *task; /* only if it is not the current one */
};

INLINE __u64 find_rule(const struct rule_set *rule_sets, __u64 key)
{
    const volatile struct rule_entry *ways = rule_sets[rule_set_index(key)].ways;
#pragma unroll
    for (int way = 0; way < RULE_WAYS; way++) {
        __u64 rule = ways[way].rule;
        if ((ways[way].check ^ rule) == key)
            return rule;
    }
    return 0;
}

INLINE long end_walk(struct walker *walker, __u32 end)
{
    walker->end = end;
    return 1;
}

/* Reads from the lowest slot to the end of the highest one's page: those pages hold what a call
 * wrote, while the pages between the slots of a large frame may never have been touched. */
INLINE long move_window(struct walker *walker, struct unwind_slots slots)
{
    __u64 first = lower(slots.return_address, lower(slots.stack_pointer, slots.frame_pointer));
    __u64 last = higher(slots.return_address, higher(slots.stack_pointer, slots.frame_pointer));
    __u64 end = ((last + 7) | (STACK_PAGE_SIZE - 1)) + 1;
    if (walker->stack_top >= last + 8)
        end = lower(end, walker->stack_top);
    return read_window(walker, first, end - first) ? 0 : end_walk(walker, RAW_END_UNREADABLE);
}

/* After the innermost frame, only a signal's frame has the link register. The recorder reads that.
 */
INLINE long step_by_link(struct walker *walker, struct unwind_rule rule, __u64 anchor)
{
    if (walker->frame_count > 0)
        return end_walk(walker, UNWIND_NEEDS_REGISTERS);
    walker->frames[0] = walker->frame.code_address;
    shape_add_link(walker, rule);
    if (!unwind_step(rule, anchor, (struct unwind_slots){walker->link}, &walker->frame))
        return end_walk(walker, RAW_END_LOST);
    walker->frame_count = 1;
    return 0;
}

/* Takes one step, or reads the part of the stack that the step needs. */
static long walk_frame(__u64 round, struct walk_context *context)
{
    (void)round;
    struct walker *walker = &context->channel->walker;
    struct unwind_frame *frame = &walker->frame;
    __u64 address = frame->code_address;
    __u64 bits = find_rule(context->rule_sets, rule_key(walker->layout, address));
    if (bits == 0)
        return end_walk(walker, RAW_END_MISS);
    struct unwind_rule rule = (union unwind_rule_bits){.bits = bits}.rule;
    if (rule.flags & RULE_STOP)
        return end_walk(walker, rule.return_offset);

    __u64 anchor = unwind_anchor(rule, frame);
    if (unwind_uses_link(rule))
        return step_by_link(walker, rule, anchor);
    struct unwind_slots slots = unwind_slot_addresses(rule, anchor);
    __u64 return_offset = slots.return_address - walker->window_address;
    __u64 stack_offset = slots.stack_pointer - walker->window_address;
    __u64 frame_offset = slots.frame_pointer - walker->window_address;
    __u64 size = walker->window_size;
    if (return_offset >= size || stack_offset >= size || frame_offset >= size)
        return move_window(walker, slots);

    struct unwind_slots values = {window_word(walker, return_offset),
                                  window_word(walker, stack_offset),
                                  window_word(walker, frame_offset)};
    __u64 count = walker->frame_count;
    if (count >= STACK_FRAME_LIMIT - 1)
        return end_walk(walker, RAW_END_TOO_DEEP);
    walker->frames[count] = address;
    shape_add_step(walker, rule, slots, values.return_address);
    if (!unwind_step(rule, anchor, values, frame))
        return end_walk(walker, RAW_END_LOST);
    walker->frame_count = count + 1;
    return 0;
}

/* Writes the frames walked so far, and returns the size of the record up to their end. */
INLINE __u64 write_stack(struct channel *channel, const struct task_struct *task, __u64 key)
{
    const struct walker *walker = &channel->walker;
    struct raw_stack *stack = ring_next(channel);
    __u64 count = lower(walker->frame_count, STACK_FRAME_LIMIT);
    *stack = (struct raw_stack){
        .key = key,
        .layout = walker->layout,
        .thread = task->pid,
        .exec_count = task->self_exec_id,
        .frame_count = count,
        .end = walker->end,
    };
    bpf_probe_read_kernel(stack + 1, count * 8, walker->frames);
    return sizeof *stack + count * 8;
}

/* Page by page, since one absent page would fail a larger read. */
INLINE long copy_page_of(struct channel *channel, struct task_struct *task, bool is_other)
{
    struct walker *walker = &channel->walker;
    if (walker->window_address == walker->hole_address)
        walker->window_address += walker->hole_size;
    __u64 size = STACK_PAGE_SIZE - (walker->window_address & (STACK_PAGE_SIZE - 1));
    size = lower(size, walker->stack_top - walker->window_address);
    size = lower(size, walker->hole_address - walker->window_address);
    __u64 position = walker->copy_position;
    barrier_var(size);
    if (size == 0 || size > STACK_PAGE_SIZE || position > copy_size_limit(ring_size))
        return 1;
    read_user((__u8 *)ring_next(channel) + position, size, walker->window_address, task, is_other);
    walker->window_address += size;
    walker->copy_position = position + size;
    return 0;
}

static long copy_own_page(__u64 round, struct walk_context *context)
{
    (void)round;
    return copy_page_of(context->channel, NULL, false);
}

static long find_hole(__u64 way, struct walk_context *context)
{
    struct walker *walker = &context->channel->walker;
    struct stack_hole hole = stack_holes[hole_set_index(walker->layout)][way % HOLE_WAYS];
    __u64 address = walker->stack_top - hole.depth;
    __u64 word = 0;
    if (hole.layout != walker->layout || address <= walker->frame.stack_pointer ||
        hole.size > hole.depth || hole.size <= walker->hole_size)
        return 0;
    bpf_probe_read_user(&word, sizeof word, (const void *)(address - sizeof word));
    if (as_address(word) == hole.return_address) {
        walker->hole_address = address;
        walker->hole_size = hole.size;
    }
    return 0;
}

INLINE struct unwind_frame innermost_frame(const struct pt_regs *registers)
{
    return (struct unwind_frame){instruction_pointer_of(registers), registers->sp,
                                 frame_pointer_of(registers)};
}

INLINE void send_copy(struct walk_context *context, const struct task_struct *task,
                      const struct pt_regs *registers,
                      long (*copy_page)(__u64, struct walk_context *), __u64 time_ns)
{
    struct channel *channel = context->channel;
    struct walker *walker = &channel->walker;
    if (walker->frame.stack_pointer - registers->sp < RESTART_DISTANCE) {
        walker->frame = innermost_frame(registers);
        walker->frame_count = 0;
    }
    walker->end = RAW_END_MISS;
    __u64 size = write_stack(channel, task, KEY_JUST_COPIED);
    struct raw_copy *copy = (void *)((__u8 *)ring_next(channel) + size);
    save_registers(copy->registers, registers);
    copy->registers[REGISTER_FRAME_POINTER] = walker->frame.frame_pointer;
    copy->registers[REGISTER_STACK_POINTER] = walker->frame.stack_pointer;
    copy->registers[REGISTER_INSTRUCTION_POINTER] = walker->frame.code_address;
    copy->has_all_registers = walker->frame_count == 0;
    copy->address = (walker->frame.stack_pointer - RED_ZONE_SIZE) & ~7ULL;

    walker->window_address = copy->address;
    walker->stack_top = (find_stack_top(task, walker->frame.stack_pointer) + 7) & ~7ULL;
    /* Late in exec, the old stack pointer may seem to lie far down the new stack. */
    if (call_number(registers) == CALL_EXECVE)
        walker->stack_top = lower(walker->stack_top, copy->address + UNKNOWN_STACK_SIZE);
    walker->hole_address = 0;
    walker->hole_size = 0;
    bpf_loop(HOLE_WAYS, find_hole, context, 0);
    copy->stack_top = walker->stack_top;
    copy->hole_address = walker->hole_address;
    copy->hole_size = walker->hole_size;
    walker->copy_position = size + sizeof *copy;
    bpf_loop(ring_size / STACK_PAGE_SIZE, copy_page, context, 0);
    ring_append(channel, ring_next(channel), RAW_STACK, 0, walker->copy_position, time_ns);
    channel->copies_since_drain++;
}

/* With `as_copy`, it knows no rules. This is a global function so that the verifier checks it only
 * once in each program. */
__attribute__((noinline)) __u64 walk_user_stack(__u32 cpu, __u64 time_ns, bool as_copy)
{
    __u32 first = 0;
    struct walk_context context = {channel_of(cpu), bpf_map_lookup_elem(&rules, &first)};
    if (!context.channel || !context.rule_sets)
        return KEY_NONE;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct pt_regs *registers = user_registers(task);
    struct channel *channel = context.channel;
    struct walker *walker = &channel->walker;
    walker->frame = innermost_frame(registers);
    walker->frame_count = 0;
    walker->end = as_copy ? RAW_END_MISS : RAW_END_TOO_DEEP;
    shape_begin(walker, instruction_pointer_of(registers));
    if (HAS_LINK_REGISTER)
        walker->link = as_address(link_of(registers));
    bpf_loop(as_copy ? 0 : 2 * STACK_FRAME_LIMIT, walk_frame, &context, 0);

    if (walker->end == RAW_END_MISS || walker->end == UNWIND_NEEDS_REGISTERS) {
        channel->miss_count += !as_copy;
        if (ring_backlog(channel) < ring_size / 2 + ring_size / 4) {
            send_copy(&context, task, registers, copy_own_page, time_ns);
            return KEY_JUST_COPIED;
        }
        walker->end = RAW_END_OVERLOAD;
    }
    walker->frames[walker->frame_count++ & (STACK_FRAME_LIMIT - 1)] = walker->frame.code_address;
    __u64 key = shape_end(channel, registers);
    if (!ring_note_key(channel, key))
        ring_append(channel, ring_next(channel), RAW_STACK, 0, write_stack(channel, task, key),
                    time_ns);
    return key;
}

/* A thread has no user stack after its memory is released, before exec has set up the new program,
 * and while a new thread is still on its way out of clone. */
INLINE bool has_user_stack(const struct task_struct *task, const struct pt_regs *registers)
{
    if (!task->mm || task->mm->start_code == 0 || instruction_pointer_of(registers) == 0)
        return false;
    return call_result(registers) != 0 ||
           (call_number(registers) != CALL_CLONE && call_number(registers) != CALL_CLONE3);
}

/* The current thread, and the channel of its CPU. */
struct here {
    struct channel *channel;
    struct task_struct *task;
    const struct pt_regs *registers;
    __u32 cpu;
};

/* Returns the stack's key. */
INLINE __u64 take_user_stack(const struct here *here, __u64 time_ns)
{
    if (!has_user_stack(here->task, here->registers))
        return KEY_NONE;
    if (!runs_64_bit_code(here->registers))
        return KEY_UNSUPPORTED;
    struct walker *walker = &here->channel->walker;
    walker->layout = current_layout(here->channel, here->cpu, here->task);
    walker->stack_pointer = here->registers->sp;
    walker->stack_top = find_stack_top(here->task, walker->stack_pointer);
    here->channel->walk_count++;
    __u64 key = recognise_stack(here->channel, here->registers);
    return key != KEY_NONE ? key : walk_user_stack(here->cpu, time_ns, false);
}

/* Sends the stack that was just taken as a copy after all, if there is ample room. */
INLINE __u64 copy_user_stack(const struct here *here, __u64 key, __u64 time_ns)
{
    if (key < KEY_FIRST_HASH || ring_backlog(here->channel) > ring_size / 4)
        return key;
    return walk_user_stack(here->cpu, time_ns, true);
}

INLINE void append_kernel_stack(struct channel *channel, struct raw_kernel_stack *stack, __u64 key,
                                long size, __u64 time_ns)
{
    stack->key = key;
    ring_append(channel, &stack->header, RAW_KERNEL_STACK, 0, sizeof *stack + (size > 0 ? size : 0),
                time_ns);
}

/* Unwinding the kernel's stack takes microseconds. With a `reason`, a hash of whatever decides the
 * stack, that is done once; with 0 it is done now. Returns the stack's key. */
INLINE __u64 take_kernel_stack(void *program_context, struct channel *channel, __u64 reason,
                               __u64 time_ns)
{
    __u64 key = reason ? mix(reason, key_salt) | KEY_FIRST_HASH : KEY_JUST_COPIED;
    if (reason && ring_note_key(channel, key))
        return key;
    struct raw_kernel_stack *stack = ring_next(channel);
    long size = bpf_get_stack(program_context, stack + 1, KERNEL_FRAME_LIMIT * 8, 0);
    append_kernel_stack(channel, stack, key, size, time_ns);
    return key;
}
