/* Machine code as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct instruction {
    uint64_t address;
    uint32_t size;
    uint64_t target_address; /* of a direct call or jump, else 0 */
    const char *text;        /* lives until the callback returns */
};

/* Calls `on_instruction` for all of `code`, in order; what does not decode is "(bad)".
 * `architecture` is as uname gives it. Fails for one that has no decoder. */
bool disassemble(const char *architecture, const uint8_t *code, size_t size, uint64_t address,
                 void (*on_instruction)(void *context, const struct instruction *instruction),
                 void *context, GError **error);
