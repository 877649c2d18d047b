/* Reports the calls of the allocator. Probes run with interrupts on and may be preempted, so they
 * have channels of their own, which each takes for as long as it writes. */
#pragma once

#include "collect/kernel/events.bpf.h"
#include "ingest/heap_losses.h"

/* Set before loading. One for each CPU is followed by the spare ones. */
const volatile __u32 first_heap_channel;
const volatile __u32 first_spare_channel;

struct heap_losses heap_losses;

/* By thread: where the posix_memalign that it is in will put its result. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);
    __type(value, __u64);
} result_places SEC(".maps");

INLINE bool try_channel(__u32 index)
{
    struct channel *channel = channel_of(index);
    return channel && ring_has_room(channel) &&
           __sync_val_compare_and_swap(&channel->is_taken, 0, 1) == 0;
}

/* Returns its index, or 0 if all are taken or full. */
INLINE __u32 take_heap_channel(void)
{
    __u32 own = first_heap_channel + bpf_get_smp_processor_id();
    if (try_channel(own))
        return own;
#pragma unroll
    for (__u32 spare = 0; spare < SPARE_CHANNEL_COUNT; spare++) {
        if (try_channel(first_spare_channel + spare))
            return first_spare_channel + spare;
    }
    return 0;
}

INLINE __u64 *own_loss_count(void)
{
    return &heap_losses.counts[(__u32)bpf_get_current_pid_tgid() % LOSING_THREAD_SLOT_COUNT];
}

INLINE void note_heap_loss(__u64 freed_address)
{
    __sync_fetch_and_add(own_loss_count(), 1);
    __u64 slot = freed_address % LOST_FREE_SLOT_COUNT;
    barrier_var(slot);
    if (freed_address && slot < LOST_FREE_SLOT_COUNT)
        heap_losses.free_ns[slot] = bpf_ktime_get_ns();
}

/* A global function, so that the verifier checks it once and not for each channel that may be
 * taken. Returns the channel's index, or 0 if the call is not to be reported. */
__attribute__((noinline)) __u32 begin_heap_report(__u64 freed_address)
{
    if (!is_followed(bpf_get_current_task_btf()))
        return 0;
    __u32 index = take_heap_channel();
    if (index == 0)
        note_heap_loss(freed_address);
    return index;
}

/* `kind` must be a constant, so that only the programs that need the walker have it. */
INLINE int report_heap_call(enum raw_kind kind, __u64 address, __u64 size)
{
    __u32 index = begin_heap_report(kind == RAW_ALLOCATED ? 0 : address);
    struct channel *channel = index ? channel_of(index) : NULL;
    if (!channel)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct here here = {channel, task, user_registers(task), index};
    __u64 time_ns = bpf_ktime_get_ns();
    __u64 stack_key = kind == RAW_ALLOCATING ? take_user_stack(&here, time_ns) : KEY_NONE;
    struct raw_heap_call *call = ring_next(channel);
    call->thread = task->pid;
    call->process = task->tgid;
    call->stack_key = stack_key;
    call->frame = here.registers->sp + (kind == RAW_ALLOCATED ? 0 : CALL_PUSHES_BYTES);
    call->address = address;
    call->size = size;
    call->loss_count = *own_loss_count();
    ring_append(channel, &call->header, kind, 0, sizeof *call, time_ns);
    ring_publish(channel);
    STORE_RELEASE(&channel->is_taken, 0);
    return 0;
}

/* `index` must be a constant. */
INLINE __u64 own_argument(int index)
{
    return function_argument(user_registers(bpf_get_current_task_btf()), index);
}

INLINE __u64 own_result(void)
{
    return call_result(user_registers(bpf_get_current_task_btf()));
}

INLINE void keep_result_place(__u64 place)
{
    __u32 thread = bpf_get_current_pid_tgid();
    bpf_map_update_elem(&result_places, &thread, &place, BPF_ANY);
}

/* 0 if the call failed. */
INLINE __u64 take_placed_result(void)
{
    __u32 thread = bpf_get_current_pid_tgid();
    const __u64 *place = bpf_map_lookup_elem(&result_places, &thread);
    __u64 address = 0;
    if (place && (__u32)own_result() == 0)
        bpf_probe_read_user(&address, sizeof address, (const void *)*place);
    bpf_map_delete_elem(&result_places, &thread);
    return address;
}
