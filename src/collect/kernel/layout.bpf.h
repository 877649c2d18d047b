/* What the kernel side knows of a process's memory: which arrangement of code it has, and where a
 * thread's stack ends. */
#pragma once

#include "collect/kernel/ring.bpf.h"

enum {
    /* What is copied of a stack whose end is not known, such as a coroutine's. */
    UNKNOWN_STACK_SIZE = 64 << 10,
    LARGEST_STACK_SIZE = 1 << 30,
    /* A new thread may first pop what its maker left on its stack: two words, in glibc. */
    CLONE_ARGUMENTS_SIZE = 128,
};

struct layout_slot layout_slots[LAYOUT_SLOT_COUNT];

INLINE struct layout_slot *layout_slot_of(__u32 process)
{
    return &layout_slots[process & (LAYOUT_SLOT_COUNT - 1)];
}

/* Notices that code was unmapped, as long as it is called before as much is mapped again. */
INLINE void watch_code_size(struct layout_slot *slot, const struct mm_struct *memory)
{
    __u64 code_pages = memory->exec_vm;
    if (code_pages == slot->code_pages)
        return;
    if (code_pages < slot->code_pages)
        slot->process = 0;
    slot->code_pages = code_pages;
}

INLINE __u64 current_layout(struct channel *channel, __u32 cpu, const struct task_struct *task)
{
    __u32 process = task->tgid;
    __u32 exec_count = task->self_exec_id;
    struct layout_slot *slot = layout_slot_of(process);
    watch_code_size(slot, task->mm);
    __u32 owner = slot->process;
    __u32 same_owner = owner;
    if (IS_ARM64)
        barrier_var(same_owner);
    if (owner != process || slot->exec_count != exec_count) {
        __u64 layout = mix(mix(cpu, ++channel->layout_count << 16), 0);
        slot->layout = layout;
        slot->exec_count = exec_count;
        STORE_RELEASE(&slot->process, process);
        return layout;
    }
    /* arm64 keeps two loads in order only if the second's address comes from the first. */
    return (IS_ARM64 ? layout_slot_of(same_owner) : slot)->layout;
}

/* Thread-local storage is often larger than the stack below it, and need not be copied. */
INLINE void note_thread_storage(struct task_struct *thread)
{
    struct layout_slot *slot = layout_slot_of(thread->tgid);
    __u64 size =
        thread_pointer_of(&thread->thread) - user_registers(thread)->sp - CLONE_ARGUMENTS_SIZE;
    if (size > LARGEST_STACK_SIZE)
        size = 0;
    if (slot->storage_process != (__u32)thread->tgid || size < slot->thread_storage_size)
        slot->thread_storage_size = size;
    slot->storage_process = thread->tgid;
}

/* The main thread's stack ends at its arguments. The C library puts another thread's descriptor,
 * which the thread pointer leads to, above its stack and its thread-local storage. */
INLINE __u64 find_stack_top(const struct task_struct *task, __u64 stack_pointer)
{
    const struct layout_slot *slot = layout_slot_of(task->tgid);
    __u64 size = thread_pointer_of(&task->thread) - stack_pointer;
    if (size > LARGEST_STACK_SIZE)
        size = task->mm->start_stack + 8 - stack_pointer;
    else if (task->pid != task->tgid && slot->storage_process == (__u32)task->tgid &&
             size > slot->thread_storage_size)
        size -= slot->thread_storage_size;
    return stack_pointer + (size > LARGEST_STACK_SIZE ? UNKNOWN_STACK_SIZE : size);
}
