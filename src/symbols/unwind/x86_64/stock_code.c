#include "symbols/unwind/stock_code.h"

#include <string.h>

#include "symbols/cursor_extras.h"
#include "symbols/unwind/binary.h"

/* In these, a question mark stands for any byte. */
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define LOWER_STACK_BY_8 "\x48\x83\xec\x08"
#define RETURN "\xc3"
#define SYSTEM_CALL_AND_TEST "\x0f\x05\x48\x85\xc0"
#define SKIP_IF_DONE_AND_PUSH "\x75?\x55"
#define MARK_DONE_AND_POP "\xc6\x05????\x01\x5d\xc3"

enum {
    CLONE_TAIL_SIZE = 12,
    /* gcc's crtbegin.o has four functions. Only __do_global_dtors_aux has a frame. These are its
     * distances from that frame's push back to the first function and on to the pop, and from the
     * pop to the last instruction. */
    CRT_BEFORE_PUSH = 125,
    CRT_PUSH_TO_POP = 48,
    CRT_AFTER_POP = 19,
};

static bool code_is(const struct elf_section *section, uint64_t address, const char *pattern)
{
    struct cursor code = cursor_from(section->contents, address - section->header.sh_addr);
    for (; *pattern; pattern++) {
        char byte = (char)cursor_number(&code, 1);
        if (*pattern != '?' && *pattern != byte)
            return false;
    }
    return !code.failed;
}

/* The highest of the `count` addresses from `highest` down that holds the pattern, or 0. */
static uint64_t find_code(const struct elf_section *section, uint64_t highest, uint64_t count,
                          const char *pattern)
{
    for (uint64_t address = highest; highest - address < count; address--) {
        if (code_is(section, address, pattern))
            return address;
    }
    return 0;
}

/* These four run the destructors of a library's globals, and are the first of its code to run. */
static bool find_crt_rule(const struct elf_section *section, uint64_t address,
                          struct unwind_rule *rule)
{
    uint64_t reach = CRT_BEFORE_PUSH + CRT_PUSH_TO_POP;
    uint64_t mark = find_code(section, address + reach, reach + 32, MARK_DONE_AND_POP);
    uint64_t skip = mark ? find_code(section, mark, CRT_PUSH_TO_POP, SKIP_IF_DONE_AND_PUSH) : 0;
    uint64_t push = skip + strlen(SKIP_IF_DONE_AND_PUSH) - 1;
    uint64_t pop = mark + strlen(MARK_DONE_AND_POP) - 2;
    if (skip == 0 || address + CRT_BEFORE_PUSH < push || address > pop + CRT_AFTER_POP)
        return false;
    bool in_frame = address > push && address <= pop;
    *rule = plain_rule(in_frame ? 16 : 8);
    rule->frame_pointer_offset = in_frame ? -8 : 0;
    return true;
}

bool stock_code_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
    struct elf_section section;
    if (!elf_file_code_section(file, address, &section))
        return false;
    /* lld and mold describe no PLT. */
    if (elf_section_is_plt(&section)) {
        *rule = plain_rule(8);
        return true;
    }
    if (strcmp(section.name, ".init") != 0 && strcmp(section.name, ".fini") != 0)
        return find_crt_rule(&section, address, rule);

    bool outside_frame = code_is(&section, address, ENDBR64) ||
                         code_is(&section, address, RETURN) ||
                         code_is(&section, address, LOWER_STACK_BY_8);
    *rule = plain_rule(outside_frame ? 8 : 16);
    return true;
}

uint64_t stock_code_before_clone(const struct elf_file *file, uint64_t address)
{
    struct elf_section section;
    if (!elf_file_code_section(file, address, &section))
        return 0;
    uint64_t call = find_code(&section, address, CLONE_TAIL_SIZE, SYSTEM_CALL_AND_TEST);
    return call ? call - 1 : 0;
}
