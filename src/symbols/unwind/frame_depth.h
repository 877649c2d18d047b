/* How far a function's frame pointer is above its stack pointer, which gives the one from the other
 * when a collector cannot read it. */
#pragma once

#include "symbols/elf_file.h"

/* At `address`, in `function`. False unless the whole function moves its stack by known amounts,
 * which one with alloca or with a realigned frame does not. */
bool frame_depth_at(const struct elf_file *file, const struct range *function, uint64_t address,
                    uint64_t *depth);
