/* Reads a running program's memory, without stopping it. The recorder is a moment behind, so what
 * it reads is not what an event saw, unless it does not change. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Returns how many bytes it could read. */
size_t peek_bytes(uint32_t tid, uint64_t address, void *bytes, size_t size);

enum {
    STEADY_WORD_COUNT = 256,
    SNIPPET_BYTES = 128,
};

/* A zeroed one is empty. */
struct steady_words {
    struct steady_word {
        uint64_t address;
        uint64_t value;
        uint64_t due_ns; /* of its next read; 0 before the first */
        uint32_t process;
        bool is_steady;
    } words[STEADY_WORD_COUNT];
};

/* A word that has been asked for before, and was the same the last two times that it was read. */
bool steady_words_read(struct steady_words *words, uint32_t process, uint32_t tid, uint64_t address,
                       uint64_t *value);

struct snippet {
    uint64_t address;
    size_t size;
    uint8_t bytes[SNIPPET_BYTES];
};

/* Adds the memory at `address` to an array of struct snippet, unless it has that. */
void snippets_take(GArray *snippets, uint32_t tid, uint64_t address);
bool snippets_read(const GArray *snippets, uint64_t address, uint64_t *value);
