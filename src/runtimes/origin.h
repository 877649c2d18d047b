/* Tells the user's code from the system's, so that a report can point at a line the user wrote. */
#pragma once

#include <stdbool.h>

/* From the least to the most likely to be the user's. */
enum origin {
    ORIGIN_NONE, /* not code at all, such as the root of cut stacks */
    ORIGIN_KERNEL,
    ORIGIN_SYSTEM,  /* libc, the loader, and the standard libraries of C++ and Rust */
    ORIGIN_RUNTIME, /* a library that starts threads of its own to run the user's code */
    ORIGIN_USER,
};

/* `module` is a file's base name. */
enum origin origin_of_module(const char *module);

/* Whether it is a library that is known to have a malloc. */
bool origin_has_allocator(const char *module);

/* Recognises the system's code inside a user's module, where it was inlined or linked statically.
 * `name` has no return type or parameters; `file`, that of the definition, is "" when unknown. */
enum origin origin_of_function(const char *name, const char *file);

/* Whether this is a standard library's thread starter that is compiled anew for one closure or
 * functor, so that it stands for that code even where it has absorbed it. `name` is the full one.
 * If that says which closure, `*closure` is set to its name, to be freed with g_free. */
bool origin_starts_closure(const char *name, char **closure);
