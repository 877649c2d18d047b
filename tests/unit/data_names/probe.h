/* What test_data_names.c lends to the libraries that it builds from this folder. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Stands for a wait on `word`. `expected` is "KIND TEXT: TYPE+OFFSET", or "none"; a '?' matches any
 * character and a '*' any text. */
typedef void probe_function(const volatile void *word, const char *expected);

void run(probe_function *probe);

#ifdef __cplusplus
}
#endif

/* Stands for the unlock, which keeps the word's address alive and prevents a tail call. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define WAIT(word, expected)                                                                       \
    do {                                                                                           \
        wait_on(word, expected);                                                                   \
        KEEP(word);                                                                                \
    } while (0)
#define APART __attribute__((noinline))
