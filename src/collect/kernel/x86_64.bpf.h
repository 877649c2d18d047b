/* x86-64's part of kernel_types.bpf.h. */
#pragma once

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
    unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    unsigned long orig_ax, ip, sp;
};

struct thread_struct {
    unsigned long fsbase;
};

#pragma clang attribute pop

/* The context of a perf_event program, which is fixed. */
struct sample_context {
    __u64 general_registers[16];
    __u64 instruction_pointer;
    __u64 code_segment;
};

enum {
    CALL_POLL = 7,
    CALL_IOCTL = 16,
    CALL_SCHED_YIELD = 24,
    CALL_CLONE = 56,
    CALL_EXECVE = 59,
    CALL_FCNTL = 72,
    CALL_FUTEX = 202,
    CALL_EPOLL_WAIT = 232,
    CALL_EPOLL_PWAIT = 281,
    CALL_CLONE3 = 435,
};

enum {
    USER_CODE_SEGMENT_64 = 0x33
};

/* Negative outside a system call. */
INLINE __s32 call_number(const struct pt_regs *registers)
{
    return (__s32)registers->orig_ax;
}

/* `index` must be a constant. */
INLINE __u64 call_argument(const struct pt_regs *registers, int index)
{
    return index == 0   ? registers->di
           : index == 1 ? registers->si
           : index == 2 ? registers->dx
           : index == 3 ? registers->r10
           : index == 4 ? registers->r8
                        : registers->r9;
}

/* One of the first three, at a function's first instruction. */
INLINE __u64 function_argument(const struct pt_regs *registers, int index)
{
    return call_argument(registers, index);
}

INLINE __u64 call_result(const struct pt_regs *registers)
{
    return registers->ax;
}

/* Whether the thread is in poll or epoll_wait, with a timeout of zero. */
INLINE bool polls_without_timeout(const struct pt_regs *registers)
{
    __s32 call = call_number(registers);
    if (call == CALL_EPOLL_WAIT || call == CALL_EPOLL_PWAIT)
        return (__u32)call_argument(registers, 3) == 0;
    return call == CALL_POLL && (__u32)call_argument(registers, 2) == 0;
}

INLINE __u64 instruction_pointer_of(const struct pt_regs *registers)
{
    return registers->ip;
}

INLINE __u64 frame_pointer_of(const struct pt_regs *registers)
{
    return registers->bp;
}

INLINE __u64 link_of(const struct pt_regs *registers)
{
    (void)registers;
    return 0;
}

INLINE __u64 thread_pointer_of(const struct thread_struct *thread)
{
    return thread->fsbase;
}

INLINE bool interrupted_kernel(const struct sample_context *context)
{
    return (context->code_segment & 3) == 0;
}

/* x86 makes stores visible in order, so only the compiler has to be held back. */
#define STORE_RELEASE(place, value)                                                                \
    do {                                                                                           \
        asm volatile("" ::: "memory");                                                             \
        *(volatile typeof(*(place)) *)(place) = (value);                                           \
    } while (0)

/* In DWARF's order. */
INLINE void save_registers(__u64 *saved, const struct pt_regs *registers)
{
    saved[0] = registers->ax;
    saved[1] = registers->dx;
    saved[2] = registers->cx;
    saved[3] = registers->bx;
    saved[4] = registers->si;
    saved[5] = registers->di;
    saved[6] = registers->bp;
    saved[7] = registers->sp;
    saved[8] = registers->r8;
    saved[9] = registers->r9;
    saved[10] = registers->r10;
    saved[11] = registers->r11;
    saved[12] = registers->r12;
    saved[13] = registers->r13;
    saved[14] = registers->r14;
    saved[15] = registers->r15;
    saved[16] = registers->ip;
}

INLINE bool runs_64_bit_code(const struct pt_regs *registers)
{
    /* The code segment follows the instruction pointer; its field has changed type over time. */
    return *(const __u16 *)(&registers->ip + 1) == USER_CODE_SEGMENT_64;
}
