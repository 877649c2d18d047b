#include "symbols/unwind/stock_code.h"

#include "symbols/code/arm64.h"

#define MOVE_SIGRETURN_NUMBER 0xd2801168 /* mov x8, #139 */
#define SYSTEM_CALL 0xd4000001           /* svc #0 */
#define PUSH_FOR_RESOLVER 0xa9bf7bf0     /* stp x16, x30, [sp, #-16]! */

enum {
    /* In the kernel's rt_sigframe: after a siginfo, the ucontext up to its mcontext, and a fault's
     * address come the registers, in DWARF's order. */
    SIGNAL_REGISTERS_OFFSET = 128 + 176 + 8,
    /* From the push in the first entry of a PLT to its jump. */
    RESOLVER_CALL_INSTRUCTIONS = 4,
    RESOLVER_PUSH_BYTES = 16,
};

static uint32_t word_at(const struct elf_file *file, uint64_t address)
{
    return (uint32_t)cursor_number_at(elf_file_bytes_at(file, address), 0, INSTRUCTION_BYTES);
}

/* A handler returns to its first instruction. Linux leaves the vdso without unwind information. */
static bool is_signal_trampoline(const struct elf_file *file, uint64_t address)
{
    uint64_t start = address + (address % INSTRUCTION_BYTES != 0);
    if (start == address && word_at(file, start) == SYSTEM_CALL)
        start -= INSTRUCTION_BYTES;
    return word_at(file, start) == MOVE_SIGRETURN_NUMBER &&
           word_at(file, start + INSTRUCTION_BYTES) == SYSTEM_CALL;
}

static struct unwind_rule signal_rule(void)
{
    return (struct unwind_rule){
        .anchor_offset = SIGNAL_REGISTERS_OFFSET + REGISTER_STACK_POINTER * 8,
        .return_offset = (REGISTER_INSTRUCTION_POINTER - REGISTER_STACK_POINTER) * 8,
        .frame_pointer_offset = (REGISTER_FRAME_POINTER - REGISTER_INSTRUCTION_POINTER) * 8,
        .flags = RULE_INDIRECT | RULE_SIGNAL,
    };
}

/* No linker describes the PLT. */
static struct unwind_rule stub_rule(const struct elf_file *file, uint64_t address)
{
    struct unwind_rule rule = {.flags = RULE_FROM_LINK};
    for (uint64_t back = 1; back <= RESOLVER_CALL_INSTRUCTIONS; back++) {
        if (word_at(file, address - back * INSTRUCTION_BYTES) == PUSH_FOR_RESOLVER)
            rule.anchor_offset = RESOLVER_PUSH_BYTES;
    }
    return rule;
}

bool stock_code_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
    struct elf_section section;
    if (is_signal_trampoline(file, address))
        *rule = signal_rule();
    else if (elf_file_code_section(file, address, &section) && elf_section_is_plt(&section))
        *rule = stub_rule(file, address);
    else
        return false;
    return true;
}

/* Here glibc describes all of clone. */
uint64_t stock_code_before_clone(const struct elf_file *file, uint64_t address)
{
    (void)file;
    (void)address;
    return 0;
}
