/* Which tasks are followed, and the records of their events. */
#pragma once

#include "collect/kernel/files.bpf.h"

__u32 namespace_level;
__u64 followed_processes[TASK_ID_LIMIT / 64];
__u64 announced_threads[TASK_ID_LIMIT / 64];

INLINE __u64 *word_of(__u64 *bits, __u32 id)
{
    return &bits[id / 64 & (TASK_ID_LIMIT / 64 - 1)];
}

INLINE bool has_bit(__u64 *bits, __u32 id)
{
    return *word_of(bits, id) >> id % 64 & 1;
}

INLINE void set_bit(__u64 *bits, __u32 id, bool value)
{
    if (value)
        __sync_fetch_and_or(word_of(bits, id), 1ULL << id % 64);
    else if (has_bit(bits, id))
        __sync_fetch_and_and(word_of(bits, id), ~(1ULL << id % 64));
}

INLINE bool is_followed(const struct task_struct *task)
{
    return has_bit(followed_processes, task->tgid);
}

/* Its id in the PID namespace that is nested this deep. */
INLINE const struct upid *id_at(const struct task_struct *task, __u64 level)
{
    const char *ids = (const char *)BPF_CORE_READ(task, thread_pid);
    return (const void *)(ids + bpf_core_field_offset(struct pid, numbers) +
                          level * bpf_core_type_size(struct upid));
}

INLINE __u32 visible_id(const struct task_struct *task)
{
    const struct upid *id = id_at(task, namespace_level);
    return BPF_CORE_READ(id, nr);
}

INLINE void describe_namespace(struct raw_thread *thread, const struct task_struct *task)
{
    __u32 level = BPF_CORE_READ(task, thread_pid, level);
    const struct upid *id = id_at(task, level);
    thread->own_tid = BPF_CORE_READ(id, nr);
    thread->namespace_key = level == namespace_level ? 0 : mix((__u64)BPF_CORE_READ(id, ns), 0) | 1;
}

INLINE void announce(struct channel *channel, const struct task_struct *task, __u32 maker,
                     __u64 stack_key, __u64 time_ns)
{
    bool fits = ring_has_last_reserve(channel);
    set_bit(announced_threads, task->pid, fits);
    if (!fits)
        return;
    struct raw_thread *thread = ring_next(channel);
    *thread = (struct raw_thread){
        .event = {.thread = task->pid,
                  .other = maker,
                  .stack_key = stack_key,
                  .amount = task->se.sum_exec_runtime},
        .process = task->tgid,
        .exec_count = task->self_exec_id,
        .visible_pid = visible_id(task->group_leader),
        .visible_tid = visible_id(task),
    };
    describe_namespace(thread, task);
    bpf_probe_read_kernel(thread->name, sizeof thread->name, task->comm);
    ring_append(channel, &thread->event.header, RAW_THREAD, 0, sizeof *thread, time_ns);
    thread->event.header.allowed_cpus = task->nr_cpus_allowed;
}

/* A thread is unannounced when its start was lost, or when exec gave it its leader's id. */
INLINE bool admit_event_of(struct channel *channel, const struct task_struct *task, __u64 time_ns)
{
    if (!ring_admit(channel, time_ns))
        return false;
    if (!has_bit(announced_threads, task->pid))
        announce(channel, task, 0, KEY_NONE, time_ns);
    return true;
}

INLINE void append_event(struct channel *channel, enum raw_kind kind, __u32 flags,
                         struct raw_event event, __u64 size)
{
    struct raw_event *record = ring_next(channel);
    record->thread = event.thread;
    record->other = event.other;
    record->stack_key = event.stack_key;
    record->amount = event.amount;
    ring_append(channel, &record->header, kind, flags, size, event.header.time_ns);
    record->header.allowed_cpus = event.header.allowed_cpus;
}

struct wait_facts {
    __u32 flags;
    __s32 call;
    __u32 target;
    __u64 kernel_key;
};

INLINE __u32 wait_flags(const struct task_struct *task)
{
    __u32 state = task->__state;
    return state & TASK_STOPPED_OR_TRACED ? RAW_STOPPED
           : state & TASK_UNINTERRUPTIBLE ? RAW_UNINTERRUPTIBLE
                                          : 0;
}

INLINE __s32 call_of(const struct pt_regs *registers, __u64 stack_key)
{
    return stack_key == KEY_UNSUPPORTED ? -1 : call_number(registers);
}

INLINE struct file_identity awaited_file(const struct task_struct *task,
                                         const struct pt_regs *registers, __s32 call)
{
    return call >= 0 && call != CALL_FUTEX ? identify_file(task, call_argument(registers, 0))
                                           : (struct file_identity){0};
}

INLINE void append_wait(struct channel *channel, const struct pt_regs *registers,
                        struct raw_event event, struct wait_facts facts)
{
    struct raw_block *block = ring_next(channel);
    block->kernel_key = facts.kernel_key;
    block->call_number = facts.call;
    block->target = facts.target;
    block->arguments[0] = call_argument(registers, 0);
    block->arguments[1] = call_argument(registers, 1);
    block->arguments[2] = call_argument(registers, 2);
    block->arguments[3] = call_argument(registers, 3);
    block->arguments[4] = call_argument(registers, 4);
    block->arguments[5] = call_argument(registers, 5);
    append_event(channel, RAW_BLOCK, facts.flags, event, sizeof *block);
}
