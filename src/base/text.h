/* Names from a program or a recording are arbitrary bytes. This makes them safe to show. */
#pragma once

#include <stdint.h>

/* A new UTF-8 string in which invalid bytes, control characters and characters that reorder text
 * are visible escapes such as \n and \x1b. Free it with g_free. */
char *text_printable(const char *bytes);

/* A new string that a shell reads as the one word `word`, quoted only if it has to be. */
char *text_shell_word(const char *word);

/* New strings too: "41,203"; */
char *text_count(uint64_t count);
/* "1.25", "17.9", "140"; */
char *text_ratio(double ratio);
/* "1 thread", "41,203 waits". `plural` may be NULL for `noun` and an s. */
char *text_counted(uint64_t count, const char *noun, const char *plural);
