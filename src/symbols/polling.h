/* Recognises busy waiting from machine code alone, so that it works without symbols. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/unwind/expression.h"

enum polling_kind {
    POLLING_NONE,
    POLLING_WATCHES, /* a loop that does nothing but wait for memory to change */
    POLLING_LOCKS,   /* the same, to take a lock: it tries, or goes on to, an atomic exchange */
};

/* base + index * scale + displacement, by the registers as they are at the sample. */
struct word_address {
    bool is_known;
    bool is_in_file; /* then the displacement is one of the file's own addresses */
    int8_t base;     /* DWARF's number, or NO_REGISTER */
    int8_t index;
    uint8_t scale;
    int64_t displacement;
};

struct polling {
    enum polling_kind kind;
    /* The word that the loop waits on. With POLLING_NONE, that of an atomic instruction at or just
     * before the sample, which is where a contended lock's time lands. */
    struct word_address word;
    /* With POLLING_NONE: it would watch, if it could not just as well be on its way round some
     * work. */
    bool may_watch;
};

/* `addresses` are the innermost frames of a sample that are all in `file`, as its own addresses:
 * the next instruction, and then return addresses less one. */
struct polling polling_examine(const struct elf_file *file, const uint64_t *addresses,
                               size_t count);
