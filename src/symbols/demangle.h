/* Symbol names as their authors wrote them: qualified, and without parameter lists, return types,
 * ABI tags, Rust's hashes or the suffixes of a compiler's clones. Time, stack and output are
 * bounded for any input; a name that would exceed a bound stays mangled. */
#pragma once

#include <stdbool.h>

/* Two screens of text. Back references let a short name stand for gigabytes. */
#define MAXIMUM_DEMANGLED_BYTES 8192

/* Whether the name is in the C++ or the Rust scheme. */
bool is_mangled(const char *symbol_name);

/* Drops a symbol version, and suffixes such as ".cold" and ".isra.0". Free it with g_free. */
char *without_clone_suffixes(const char *symbol_name);

/* Free it with g_free. */
char *demangle(const char *symbol_name);
