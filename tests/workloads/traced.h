/* For a workload that tests/unit/tracee.h steps through. */
#pragma once

#include "workload.h"

/* Stops at a breakpoint, with an address for the tracer in rax or x0. */
#ifdef __aarch64__
#define BEGIN(word) __asm__ volatile("mov x0, %0; brk #0" : : "r"(word) : "x0", "memory")
#else
#define BEGIN(word) __asm__ volatile("int3" : : "a"(word) : "memory")
#endif
