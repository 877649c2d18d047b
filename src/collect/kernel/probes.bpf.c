/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 *
 * The kernel side of the collector: what it does on each scheduler event and timer tick. It passes
 * over every thread but those of the program and its descendants. */
#include "collect/kernel/census.bpf.h"
#include "collect/kernel/heap.bpf.h"

#include <bpf/bpf_tracing.h>

char program_license[] SEC("license") = "Dual MIT/GPL";

/* The next process that this thread makes is the program. */
__u32 launcher_thread;
__u64 sample_period_ns;

/* The question and answer of name_kernel_address. */
__u64 address_to_name;
char address_name[SYMBOL_NAME_SIZE];

INLINE void name_address(__u64 address, char *name, __u32 size)
{
    static const char format[] = "%ps";
    bpf_snprintf(name, size, format, &address, sizeof address);
}

/* An interruptible sleep in one call, from one stack and on one file, is always in the same place
 * in the kernel. Any other wait may be for a page, a lock or the disk, so it returns 0. */
INLINE __u64 hash_wait_reason(const struct pt_regs *registers, __u32 flags, __u64 stack_key,
                              struct file_identity file)
{
    __s32 call = call_number(registers);
    if (flags != 0 || call < 0)
        return 0;
    bool has_command = call == CALL_FUTEX || call == CALL_IOCTL || call == CALL_FCNTL;
    __u64 reason =
        mix((__u64)call << 32 | file.mode, has_command ? (__u32)call_argument(registers, 1) : 0);
    if (call == CALL_FUTEX)
        return reason;
    return stack_key < KEY_FIRST_HASH ? 0 : mix(reason + file.number, stack_key);
}

INLINE void append_block(void *context, const struct here *here, struct raw_event event)
{
    struct channel *channel = here->channel;
    const struct task_struct *task = here->task;
    const struct pt_regs *registers = here->registers;
    __u32 flags = wait_flags(task);
    __s32 call = call_of(registers, event.stack_key);
    struct file_identity file = awaited_file(task, registers, call);
    __u32 target = file.file ? describe_file(channel, file, event.header.time_ns) + 1 : 0;
    if (call == CALL_FUTEX) {
        target = find_owner(registers, NULL, false);
        if (event.stack_key >= KEY_FIRST_HASH &&
            should_inspect(channel, event.stack_key, call_argument(registers, 0)))
            event.stack_key = copy_user_stack(here, event.stack_key, event.header.time_ns);
    }
    __u64 kernel_key = take_kernel_stack(context, channel,
                                         hash_wait_reason(registers, flags, event.stack_key, file),
                                         event.header.time_ns);
    append_wait(channel, registers, event, (struct wait_facts){flags, call, target, kernel_key});
}

INLINE void append_exit(struct channel *channel, const struct task_struct *task,
                        struct raw_event event)
{
    ring_close_gap(channel, event.header.time_ns);
    if (ring_has_last_reserve(channel))
        append_event(channel, RAW_EXIT, 0, event, sizeof event);
    set_bit(announced_threads, task->pid, false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next)
{
    bool leaves = is_followed(previous);
    __u32 arriving = is_followed(next) ? next->pid : 0;
    if (!leaves && !arriving)
        return 0;
    __u32 cpu = bpf_get_smp_processor_id();
    struct channel *channel = channel_of(cpu);
    if (!channel)
        return 0;

    __u64 time_ns = bpf_ktime_get_ns();
    struct raw_event event = {
        .header = {.allowed_cpus = leaves ? previous->nr_cpus_allowed : 0, .time_ns = time_ns},
        .thread = leaves ? previous->pid : arriving,
        .other = leaves ? arriving : 0,
        .amount = leaves ? previous->se.sum_exec_runtime : 0,
    };
    if (!leaves) {
        if (ring_admit(channel, time_ns))
            append_event(channel, RAW_RUN, previous->pid == 0 ? RAW_FROM_IDLE : 0, event,
                         sizeof event);
    } else if (previous->__state & TASK_DEAD && !preempted) {
        append_exit(channel, previous, event);
    } else if (admit_event_of(channel, previous, time_ns)) {
        struct here here = {channel, previous, user_registers(previous), cpu};
        event.stack_key = take_user_stack(&here, time_ns);
        /* The state is the truth: a pending signal cancels a sleep by resetting it. */
        if (preempted || previous->__state == TASK_RUNNING) {
            bool yielded = call_number(here.registers) == CALL_SCHED_YIELD;
            append_event(channel, RAW_PREEMPT, yielded ? RAW_YIELDED : 0, event, sizeof event);
        } else {
            append_block(ctx, &here, event);
        }
    }
    ring_publish(channel);
    return 0;
}

/* On x86-64, only the name of the stub through which a thread entered the kernel tells a page fault
 * from an interrupt. The stub's return address lies just below the registers that it saved. */
INLINE bool is_in_exception(const struct here *here)
{
    __u64 stub = 0;
    bpf_probe_read_kernel(&stub, sizeof stub, (const __u64 *)here->registers - 1);
    __u64 *known = &here->channel->entry_stubs[mix(stub, 0) % ENTRY_STUB_COUNT];
    if ((*known & ~1ULL) != stub << 1) {
        static const char prefix[] = "asm_exc_";
        char name[sizeof prefix];
        name_address(stub, name, sizeof name);
        *known = stub << 1 | (bpf_strncmp(name, sizeof name, prefix) == 0);
    }
    return *known & 1;
}

INLINE __u64 as_number(struct channel *channel, const void *pointer)
{
    volatile __u64 *number = &channel->scratch;
    *number = (__u64)pointer;
    return *number;
}

/* An interrupt runs on a stack of its own, except that x86-64 runs one of user code on the
 * thread's, outside any system call. The kernel's own count of interrupts cannot be read
 * everywhere. */
INLINE bool acts_for_itself(void *context, const struct here *here)
{
    struct channel *channel = here->channel;
    const struct task_struct *task = here->task;
    if (channel->loopback_sender == (__u32)task->pid && task->pid != 0 &&
        !channel->is_delivery_interrupted)
        return true;
    /* A thread's registers are saved at the top of its stack. */
    __u64 place = as_number(channel, context);
    if (place < as_number(channel, task->stack) || place > as_number(channel, here->registers))
        return false;
    return IS_ARM64 || call_number(here->registers) >= 0 || is_in_exception(here);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *woken)
{
    if (!is_followed(woken))
        return 0;
    __u32 cpu = bpf_get_smp_processor_id();
    struct channel *channel = channel_of(cpu);
    if (!channel)
        return 0;

    struct task_struct *waker = bpf_get_current_task_btf();
    struct here here = {channel, waker, user_registers(waker), cpu};
    __u32 flags = !acts_for_itself(ctx, &here) ? RAW_BY_INTERRUPT
                  : !is_followed(waker)        ? RAW_BY_OUTSIDER
                                               : 0;
    __u64 time_ns = bpf_ktime_get_ns();
    if (ring_admit(channel, time_ns)) {
        struct raw_event event = {.header.time_ns = time_ns, .thread = woken->pid};
        if (flags == 0) {
            event.other = waker->pid;
            event.stack_key = take_user_stack(&here, time_ns);
            flags = call_number(here.registers) == CALL_FUTEX ? RAW_IN_FUTEX : 0;
        }
        append_event(channel, RAW_WAKE, flags, event, sizeof event);
    }
    ring_publish(channel);
    return 0;
}

SEC("tp_btf/sched_wakeup_new")
int BPF_PROG(on_new_task, struct task_struct *child)
{
    struct task_struct *maker = bpf_get_current_task_btf();
    bool is_process = child->pid == child->tgid;
    bool is_program = is_process && launcher_thread == (__u32)maker->pid;
    bool followed = is_program || is_followed(maker);
    if (is_process)
        set_bit(followed_processes, child->tgid, followed);
    __u32 cpu = bpf_get_smp_processor_id();
    struct channel *channel = channel_of(cpu);
    if (!followed || !channel)
        return 0;

    if (is_program)
        launcher_thread = 0;
    if (is_process)
        layout_slot_of(child->tgid)->process = 0;
    else
        note_thread_storage(child);
    __u64 time_ns = bpf_ktime_get_ns();
    __u64 stack_key = KEY_NONE;
    if (!is_program && admit_event_of(channel, maker, time_ns))
        stack_key =
            take_user_stack(&(struct here){channel, maker, user_registers(maker), cpu}, time_ns);
    announce(channel, child, is_program ? 0 : maker->pid, stack_key, time_ns);
    ring_publish(channel);
    return 0;
}

/* The page below the stack pointer may never have been touched. */
INLINE void copy_stack_top(struct raw_sample *sample, __u64 stack_pointer)
{
    __u64 address = stack_pointer - RED_ZONE_SIZE;
    if (bpf_probe_read_user(sample->stack, sizeof sample->stack, (const void *)address) != 0) {
        address = stack_pointer & ~(STACK_PAGE_SIZE - 1ULL);
        if (bpf_probe_read_user(sample->stack, sizeof sample->stack, (const void *)address) != 0)
            address = 0;
    }
    sample->stack_address = address;
}

INLINE void append_sample(struct sample_context *context, const struct here *here, __u64 time_ns)
{
    struct channel *channel = here->channel;
    struct raw_event event = {
        .header = {.allowed_cpus = here->task->nr_cpus_allowed, .time_ns = time_ns},
        .thread = here->task->pid,
        .stack_key = take_user_stack(here, time_ns),
        .amount = sample_period_ns,
    };
    if (event.stack_key == channel->wanted_key) {
        channel->wanted_key = KEY_NONE;
        event.stack_key = copy_user_stack(here, event.stack_key, time_ns);
    }
    bool in_kernel = interrupted_kernel(context);
    __u64 kernel_key = in_kernel ? take_kernel_stack(context, channel, 0, time_ns) : KEY_NONE;
    __u32 flags = in_kernel ? RAW_IN_KERNEL : 0;
    __s32 call = call_number(here->registers);
    flags |= call == CALL_FUTEX                                                   ? RAW_IN_FUTEX
             : call == CALL_SCHED_YIELD || polls_without_timeout(here->registers) ? RAW_YIELDED
                                                                                  : 0;

    struct raw_sample *sample = ring_next(channel);
    sample->kernel_key = kernel_key;
    save_registers(sample->registers, here->registers);
    copy_stack_top(sample, here->registers->sp);
    if (call == CALL_FUTEX)
        sample->registers[REGISTER_FIRST_ARGUMENT] = call_argument(here->registers, 0);
    append_event(channel, RAW_SAMPLE, flags, event, sizeof *sample);
}

SEC("perf_event")
int on_tick(struct sample_context *context)
{
    __u32 cpu = bpf_get_smp_processor_id();
    struct channel *channel = channel_of(cpu);
    struct task_struct *task = bpf_get_current_task_btf();
    if (!channel)
        return 0;

    __u64 time_ns = bpf_ktime_get_ns();
    if (!is_followed(task)) {
        ring_close_gap(channel, time_ns);
    } else if (admit_event_of(channel, task, time_ns)) {
        append_sample(context, &(struct here){channel, task, user_registers(task), cpu}, time_ns);
    }
    ring_publish(channel);
    return 0;
}

/* The recorder opens a new program's files at once, before a short-lived one is deleted. */
SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
    if (is_followed(task))
        ring_doorbell();
    return 0;
}

/* dlopen passes here before it maps code, so a dlclose just before it cannot go unnoticed. */
SEC("tp_btf/vm_unmapped_area")
int on_address_chosen(void *context)
{
    (void)context;
    const struct task_struct *task = bpf_get_current_task_btf();
    if (is_followed(task) && task->mm)
        watch_code_size(layout_slot_of(task->tgid), task->mm);
    return 0;
}

/* A loopback packet is delivered by a soft interrupt that its sender runs at once, so the wakes
 * until that ends are the sender's. A real interrupt in between suspends the claim. */
INLINE int set_loopback_sender(__u32 thread)
{
    struct channel *channel = channel_of(bpf_get_smp_processor_id());
    if (channel) {
        channel->loopback_sender = thread;
        channel->is_delivery_interrupted = false;
    }
    return 0;
}

INLINE int set_delivery_interrupted(bool is_interrupted)
{
    struct channel *channel = channel_of(bpf_get_smp_processor_id());
    if (channel)
        channel->is_delivery_interrupted = is_interrupted;
    return 0;
}

SEC("tp_btf/netif_rx")
int on_loopback_packet(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    bool sends = is_followed(task) && call_number(user_registers(task)) >= 0;
    return set_loopback_sender(sends ? task->pid : 0);
}

SEC("tp_btf/softirq_exit")
int on_soft_interrupt_end(void *context)
{
    (void)context;
    return set_loopback_sender(0);
}

SEC("tp_btf/hrtimer_expire_entry")
int on_timer_interrupt(void *context)
{
    (void)context;
    return set_delivery_interrupted(true);
}

SEC("tp_btf/hrtimer_expire_exit")
int on_timer_interrupt_end(void *context)
{
    (void)context;
    return set_delivery_interrupted(false);
}

SEC("tp_btf/irq_handler_entry")
int on_device_interrupt(void *context)
{
    (void)context;
    return set_delivery_interrupted(true);
}

SEC("tp_btf/irq_handler_exit")
int on_device_interrupt_end(void *context)
{
    (void)context;
    return set_delivery_interrupted(false);
}

/* Loaded only to attach. It may sleep, as reading another task's memory does. */
SEC("iter.s/task")
int take_census(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    return task ? take_census_of(task) : 0;
}

/* The probes of the allocator, which are loaded only for --heap. */

SEC("uprobe")
int on_malloc(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATING, 0, own_argument(0));
}

SEC("uprobe")
int on_calloc(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATING, 0, own_argument(0) * own_argument(1));
}

/* Another thread may get the old block before this call returns. */
SEC("uprobe")
int on_realloc(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATING, own_argument(0), own_argument(1));
}

SEC("uprobe")
int on_memalign(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATING, 0, own_argument(1));
}

SEC("uprobe")
int on_posix_memalign(void *context)
{
    (void)context;
    keep_result_place(own_argument(0));
    return report_heap_call(RAW_ALLOCATING, 0, own_argument(2));
}

SEC("uprobe")
int on_free(void *context)
{
    (void)context;
    return report_heap_call(RAW_FREEING, own_argument(0), 0);
}

SEC("uretprobe")
int on_allocated(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATED, own_result(), 0);
}

SEC("uretprobe")
int on_allocated_in_place(void *context)
{
    (void)context;
    return report_heap_call(RAW_ALLOCATED, take_placed_result(), 0);
}

/* The last two are not attached: the recorder calls them. */

SEC("raw_tp")
int expect_launch(void *context)
{
    (void)context;
    const struct task_struct *task = bpf_get_current_task_btf();
    namespace_level = task->thread_pid->level;
    launcher_thread = task->pid;
    return 0;
}

/* Asking for the few addresses that occur takes far less time than reading /proc/kallsyms. */
SEC("raw_tp")
int name_kernel_address(void *context)
{
    (void)context;
    name_address(address_to_name, address_name, sizeof address_name);
    return 0;
}
