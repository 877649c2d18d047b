#include "symbols/code/arm64_stub.h"

#include "symbols/code/arm64.h"

#define LANDING_PAD 0xd503245f /* bti c */
#define JUMP_THROUGH_X17 0xd61f0220

enum {
    /* With a landing pad before it and an authentication in it. */
    LONGEST_STUB_BYTES = 24
};

/* adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17 */
struct arm64_stub arm64_stub_at(struct cursor code, uint64_t address)
{
    uint64_t size =
        cursor_number_at(code, 0, INSTRUCTION_BYTES) == LANDING_PAD ? INSTRUCTION_BYTES : 0;
    uint32_t page = (uint32_t)cursor_number_at(code, size, INSTRUCTION_BYTES);
    uint32_t load = (uint32_t)cursor_number_at(code, size + INSTRUCTION_BYTES, INSTRUCTION_BYTES);
    uint64_t slot_address =
        relative_address(page, address + size) + field(load, 10, 12) * sizeof(uint64_t);
    bool loads_slot = (page & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211;
    for (; loads_slot && size < LONGEST_STUB_BYTES; size += INSTRUCTION_BYTES) {
        if (cursor_number_at(code, size, INSTRUCTION_BYTES) == JUMP_THROUGH_X17)
            return (struct arm64_stub){size + INSTRUCTION_BYTES, slot_address};
    }
    return (struct arm64_stub){INSTRUCTION_BYTES};
}

uint64_t arm64_call_target(const struct elf_file *file, uint64_t return_address)
{
    uint64_t address = return_address - INSTRUCTION_BYTES;
    uint32_t word =
        (uint32_t)cursor_number_at(elf_file_bytes_at(file, address), 0, INSTRUCTION_BYTES);
    return is_direct_call(word) ? branch_destination(word, address) : 0;
}
