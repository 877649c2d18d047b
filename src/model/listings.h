/* What a recording keeps for showing a function's insides: its machine code, its line table and the
 * fingerprints of its source files. */
#pragma once

#include "model/code.h"

/* A run of a function's machine code. */
struct stretch {
    const struct function *function;
    uint64_t address;
    uint64_t size;
    uint8_t *code; /* NULL unless a sample fell in it */
};

/* From `address` up to the next one's, a function's code belongs to this line. */
struct line_start {
    const struct function *function;
    uint64_t address;
    const char *file;
    uint32_t line;
};

struct listings {
    GArray *stretches;
    GArray *line_starts;
    GHashTable *sources; /* struct source_record, by interned path */
    struct pair_map seen;
};

void listings_init(struct listings *listings);
void listings_deinit(struct listings *listings);
bool listings_have_code(const struct listings *listings, const struct function *function);
/* Takes the rows that concern listings, after `code` has seen them, and ignores the others. */
void listings_read(struct listings *listings, struct code *code,
                   const struct recording_chunk *chunk);
