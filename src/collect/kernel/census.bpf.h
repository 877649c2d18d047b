/* Finds running processes, and reports their threads as if each had just begun and entered its
 * state. That goes through a channel of its own, since it runs with interrupts on. */
#pragma once

#include "collect/kernel/events.bpf.h"
#include "collect/kernel/files.bpf.h"
#include "collect/kernel/futex.bpf.h"
#include "collect/kernel/walker.bpf.h"

/* A bit for each process that is wanted, by the id that the recorder sees. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, TASK_ID_LIMIT / 64);
    __type(key, __u32);
    __type(value, __u64);
} census_processes SEC(".maps");

__u32 census_channel;
__u32 census_round; /* enum census_round */

static long copy_others_page(__u64 round, struct walk_context *context)
{
    (void)round;
    return copy_page_of(context->channel, context->task, true);
}

INLINE __u64 copy_others_stack(struct channel *channel, struct task_struct *task, __u64 time_ns)
{
    const struct pt_regs *registers = user_registers(task);
    if (!has_user_stack(task, registers))
        return KEY_NONE;
    if (!runs_64_bit_code(registers))
        return KEY_UNSUPPORTED;
    channel->walker.layout = current_layout(channel, census_channel, task);
    channel->walker.frame = innermost_frame(registers);
    channel->walker.frame_count = 0;
    send_copy(&(struct walk_context){channel, .task = task}, task, registers, copy_others_page,
              time_ns);
    return KEY_JUST_COPIED;
}

/* Here `other` is the thread's CPU. */
INLINE struct raw_event event_of(const struct task_struct *task, __u64 time_ns)
{
    return (struct raw_event){.header.time_ns = time_ns,
                              .thread = task->pid,
                              .other = task->wake_cpu,
                              .amount = task->se.sum_exec_runtime};
}

INLINE void report_runnable(struct channel *channel, const struct task_struct *task, __u64 time_ns)
{
    enum raw_kind kind = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? RAW_RUN : RAW_PREEMPT;
    append_event(channel, kind, 0, event_of(task, time_ns), sizeof(struct raw_event));
}

INLINE void report_wait(struct channel *channel, struct task_struct *task, __u64 time_ns)
{
    const struct pt_regs *registers = user_registers(task);
    struct raw_event event = event_of(task, time_ns);
    event.stack_key = copy_others_stack(channel, task, time_ns);
    __s32 call = call_of(registers, event.stack_key);
    struct file_identity file = awaited_file(task, registers, call);
    __u32 target = file.file ? describe_file(channel, file, time_ns) + 1 : 0;
    if (call == CALL_FUTEX)
        target = find_owner(registers, task, true);

    struct raw_kernel_stack *stack = ring_next(channel);
    long size = bpf_get_task_stack(task, stack + 1, KERNEL_FRAME_LIMIT * 8, 0);
    append_kernel_stack(channel, stack, KEY_JUST_COPIED, size, time_ns);
    append_wait(channel, registers, event,
                (struct wait_facts){wait_flags(task), call, target, KEY_JUST_COPIED});
}

INLINE bool is_wanted(const struct task_struct *task)
{
    __u32 pid = visible_id(task->group_leader);
    const __u64 *bits = bpf_map_lookup_elem(&census_processes, &(__u32){pid / 64});
    return bits && *bits >> pid % 64 & 1;
}

/* Returns 1 to be run again for this task, once the recorder has drained. The time is read before
 * the state, so whatever changes that is reported as later. */
INLINE int take_census_of(struct task_struct *task)
{
    struct channel *channel = channel_of(census_channel);
    if (!channel || !is_wanted(task) ||
        (census_round == CENSUS_FIRST_THREAD && task->pid != task->tgid))
        return 0;
    if (ring_backlog(channel) > ring_size / 16)
        return 1;
    __u64 time_ns = bpf_ktime_get_ns();
    set_bit(followed_processes, task->tgid, true);
    __u32 state = task->__state;
    /* A task that has never been woken is announced when it is. */
    if (state & (TASK_DEAD | TASK_NEW))
        return 0;
    announce(channel, task, 0, KEY_NONE, time_ns);
    if (census_round == CENSUS_STATES && state == TASK_RUNNING)
        report_runnable(channel, task, time_ns);
    else if (census_round == CENSUS_STATES)
        report_wait(channel, task, time_ns);
    ring_publish(channel);
    return 0;
}
