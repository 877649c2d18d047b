/* The arm64 half of disassembly.h. */
#pragma once

#include "symbols/disassembly.h"

/* Fails if Capstone is not installed. */
bool disassemble_arm64(const uint8_t *code, size_t size, uint64_t address,
                       void (*on_instruction)(void *context, const struct instruction *instruction),
                       void *context, GError **error);
