/* arm64's calls and the linkers' stubs that they go through, as any machine can read them. */
#pragma once

#include "symbols/elf_file.h"

struct arm64_stub {
    uint64_t size;         /* that of one instruction if there is no stub */
    uint64_t slot_address; /* of the word that it jumps through, or 0 */
};

/* `code` begins at `address`. */
struct arm64_stub arm64_stub_at(struct cursor code, uint64_t address);
/* Where the direct call that returns to `return_address` goes; 0 if there is none. */
uint64_t arm64_call_target(const struct elf_file *file, uint64_t return_address);
