/* The little that the sampler needs to know about the CPU. It makes its own system calls, so that
 * it needs no particular C library and leaves errno alone. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#if defined(__x86_64__)

enum {
    CONTEXT_REGISTER_COUNT = REG_RIP + 1,
    CONTEXT_STACK_POINTER = REG_RSP,
    RED_ZONE_SIZE = 128,
};

static inline const uint64_t *context_registers(const ucontext_t *context)
{
    return (const uint64_t *)context->uc_mcontext.gregs;
}

static inline long system_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = -1;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#elif defined(__aarch64__)

enum {
    CONTEXT_REGISTER_COUNT = 33, /* the stack pointer and the program counter follow x30 */
    CONTEXT_STACK_POINTER = 31,
    RED_ZONE_SIZE = 0,
};

static inline const uint64_t *context_registers(const ucontext_t *context)
{
    return (const uint64_t *)&context->uc_mcontext + 1;
}

static inline long system_call(long number, long first, long second, long third, long fourth)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    register long x4 __asm__("x4") = -1;
    register long x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

#endif

/* Returns the result, or an errno negated. The last two arguments are -1 and 0, as mmap needs them
 * for anonymous memory. */
#define SYSTEM_CALL(name, first, second, third, fourth)                                            \
    system_call(SYS_##name, (long)(first), (long)(second), (long)(third), (long)(fourth))
