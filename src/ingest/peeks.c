#include "ingest/peeks.h"

#include <string.h>
#include <sys/uio.h>

#include "base/units.h"

/* The recorder may have the CPU of the word's writer, but not for this long. */
#define FIRST_REREAD_NS (5 * NS_PER_MS)
/* A read takes up to 10 µs, and a hot loop has several words. */
#define REREAD_INTERVAL_NS (40 * NS_PER_MS)

size_t peek_bytes(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    ssize_t got = process_vm_readv((pid_t)tid, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return (size_t)MAX(got, 0);
}

bool steady_words_read(struct steady_words *words, uint32_t process, uint32_t tid, uint64_t address,
                       uint64_t *value)
{
    struct steady_word *word =
        &words->words[((address + process) * 0x9e3779b97f4a7c15 >> 32) % STEADY_WORD_COUNT];
    if (word->address != address || word->process != process) {
        *word = (struct steady_word){address, .process = process};
        return false;
    }
    uint64_t now_ns = monotonic_ns();
    if (now_ns >= word->due_ns) {
        /* Once the thread has ended, what was last seen holds for its last samples. */
        uint64_t before = word->value;
        if (peek_bytes(tid, address, &word->value, sizeof word->value) == sizeof word->value)
            word->is_steady = word->due_ns && word->value == before;
        word->due_ns = now_ns + (word->due_ns ? REREAD_INTERVAL_NS : FIRST_REREAD_NS);
    }
    *value = word->value;
    return word->is_steady;
}

void snippets_take(GArray *snippets, uint32_t tid, uint64_t address)
{
    if (snippets_read(snippets, address, &(uint64_t){0}))
        return;
    struct snippet snippet = {address};
    snippet.size = peek_bytes(tid, address, snippet.bytes, sizeof snippet.bytes);
    if (snippet.size >= sizeof(uint64_t))
        g_array_append_val(snippets, snippet);
}

bool snippets_read(const GArray *snippets, uint64_t address, uint64_t *value)
{
    for (guint i = 0; i < snippets->len; i++) {
        const struct snippet *snippet = &g_array_index(snippets, struct snippet, i);
        if (address - snippet->address <= snippet->size - sizeof *value) {
            memcpy(value, snippet->bytes + (address - snippet->address), sizeof *value);
            return true;
        }
    }
    return false;
}
