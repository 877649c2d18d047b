/* arm64's part of kernel_types.bpf.h. Its functions mean what they do in x86_64.bpf.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    __u64 regs[31];
    __u64 sp, pc, pstate, orig_x0;
    __s32 syscallno;
};

struct thread_struct {
    struct {
        unsigned long tp_value;
    } uw;
};

#pragma clang attribute pop

/* The context of a perf_event program, which is fixed. */
struct sample_context {
    __u64 registers[REGISTER_COUNT];
    __u64 state;
};

enum {
    CALL_EPOLL_PWAIT = 22,
    CALL_FCNTL = 25,
    CALL_IOCTL = 29,
    CALL_PPOLL = 73,
    CALL_FUTEX = 98,
    CALL_SCHED_YIELD = 124,
    CALL_CLONE = 220,
    CALL_EXECVE = 221,
    CALL_CLONE3 = 435,
};

enum {
    STATE_LEVEL_MASK = 0xf, /* 0 in user space */
    STATE_32_BIT = 0x10,
};

INLINE __s32 call_number(const struct pt_regs *registers)
{
    return registers->syscallno;
}

/* The result overwrites the first. */
INLINE __u64 call_argument(const struct pt_regs *registers, int index)
{
    return index == 0   ? registers->orig_x0
           : index == 1 ? registers->regs[1]
           : index == 2 ? registers->regs[2]
           : index == 3 ? registers->regs[3]
           : index == 4 ? registers->regs[4]
                        : registers->regs[5];
}

INLINE __u64 function_argument(const struct pt_regs *registers, int index)
{
    return index == 0 ? registers->regs[0] : call_argument(registers, index);
}

INLINE __u64 call_result(const struct pt_regs *registers)
{
    return registers->regs[0];
}

/* The C library makes poll and epoll_wait of these two. */
INLINE bool polls_without_timeout(const struct pt_regs *registers)
{
    __s32 call = call_number(registers);
    if (call != CALL_PPOLL)
        return call == CALL_EPOLL_PWAIT && (__u32)call_argument(registers, 3) == 0;
    __u64 timeout[2];
    return bpf_probe_read_user(timeout, sizeof timeout,
                               (const void *)call_argument(registers, 2)) == 0 &&
           (timeout[0] | timeout[1]) == 0;
}

INLINE __u64 instruction_pointer_of(const struct pt_regs *registers)
{
    return registers->pc;
}

INLINE __u64 frame_pointer_of(const struct pt_regs *registers)
{
    return registers->regs[REGISTER_FRAME_POINTER];
}

INLINE __u64 link_of(const struct pt_regs *registers)
{
    return registers->regs[REGISTER_RETURN_ADDRESS];
}

/* As of the thread's start or its last switch. */
INLINE __u64 thread_pointer_of(const struct thread_struct *thread)
{
    return thread->uw.tp_value;
}

INLINE bool interrupted_kernel(const struct sample_context *context)
{
    return (context->state & STATE_LEVEL_MASK) != 0;
}

/* BPF has no barrier, but its exchange is fully ordered. */
#define STORE_RELEASE(place, value) ((void)__sync_lock_test_and_set(place, value))

/* The kernel's order is DWARF's. */
INLINE void save_registers(__u64 *saved, const struct pt_regs *registers)
{
    bpf_probe_read_kernel(saved, REGISTER_COUNT * sizeof *saved, registers);
}

INLINE bool runs_64_bit_code(const struct pt_regs *registers)
{
    return !(registers->pstate & STATE_32_BIT);
}
