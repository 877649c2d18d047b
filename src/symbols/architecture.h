/* The machine that Weft is built for, x86-64 or arm64. It unwinds and examines only that machine's
 * code. BPF uses this too, so it needs no C library. */
#pragma once

#include <linux/types.h>

#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define IS_ARM64 1
#define NATIVE_ELF_MACHINE EM_AARCH64
/* x19 to x30 */
#define CALLEE_SAVED_REGISTERS (0xfffULL << 19)

/* DWARF's numbers. */
enum {
    REGISTER_FIRST_ARGUMENT = 0,
    REGISTER_FRAME_POINTER = 29,
    REGISTER_RETURN_ADDRESS = 30, /* the link register */
    REGISTER_STACK_POINTER = 31,
    REGISTER_INSTRUCTION_POINTER = 32,
    REGISTER_COUNT = 33,
};
#define ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5, 6, 7

enum {
    CALL_PUSHES_BYTES = 0
};
#else
#define IS_ARM64 0
#define NATIVE_ELF_MACHINE EM_X86_64
/* rbx, rbp and r12 to r15 */
#define CALLEE_SAVED_REGISTERS (1ULL << 3 | 1ULL << 6 | 0xfULL << 12)

/* DWARF's numbers. */
enum {
    REGISTER_FIRST_ARGUMENT = 5,
    REGISTER_FRAME_POINTER = 6,
    REGISTER_STACK_POINTER = 7,
    REGISTER_RETURN_ADDRESS = 16,
    REGISTER_INSTRUCTION_POINTER = 16,
    REGISTER_COUNT = 17,
};
#define ARGUMENT_REGISTERS 5, 4, 1, 2, 8, 9

enum {
    CALL_PUSHES_BYTES = 8
};
#endif

/* Whether a call leaves its return address in a register. */
#define HAS_LINK_REGISTER (CALL_PUSHES_BYTES == 0)

#ifndef __bpf__
/* The bits of a return address that are not its signature, by arm64's pointer authentication. */
static inline __attribute__((unused)) __u64 code_address_mask(void)
{
#ifdef __aarch64__
    /* Bit 55 is set only in the kernel's addresses. xpaclri does nothing on older processors. */
    register __u64 link __asm__("x30") = (1ULL << 55) - 1;
    __asm__("hint #7" : "+r"(link));
    return link;
#else
    return ~0ULL;
#endif
}
#endif
