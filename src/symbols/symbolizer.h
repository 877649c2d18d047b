/* Names for the addresses of one ELF file: functions, inline frames and lines.
 *
 * Addresses are the file's own virtual addresses, as in its symbol table, and point inside the
 * instruction to be named. A name is never guessed: an address outside every symbol's size has
 * none. Debug information is looked for on first need. A symbolizer belongs to one thread. */
#pragma once

#include "symbols/data_name.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbolizer_options {
    const char *cache_directory; /* where answers are kept by build id; NULL for nowhere */
    bool use_debuginfod;         /* without it there is no network traffic at all */
    /* Called before and during a slow step, with a phrase such as "downloading debug information
     * for libc.so.6: 40%". A download is given up when it returns false. May be NULL. */
    bool (*on_progress)(void *context, const char *step);
    void *context;
};

struct symbol_frame {
    const char *function;      /* demangled; NULL when unknown */
    const char *file;          /* where this frame is executing; NULL when unknown */
    uint32_t line;             /* 0 when unknown */
    const char *function_file; /* where the function is defined; NULL when unknown */
    uint32_t function_line;
    uint32_t identity; /* tells namesakes without debug information apart; else 0 */
    bool inlined;      /* into the next frame */
};

struct symbol {
    /* Innermost first; at least one, and only the last is not inlined. */
    const struct symbol_frame *frames;
    size_t frame_count;
    /* The stretch of machine code around the address: its symbol, its PLT entry or else its
     * .eh_frame range. The size is 0 when there is none. */
    uint64_t code_address;
    uint64_t code_size;
};

/* Keeps a copy of `fd` of its own. `path` is where the program found the file: it guides the
 * search for separate debug information and is not itself opened. */
struct symbolizer *symbolizer_create(int fd, const char *path,
                                     const struct symbolizer_options *options, GError **error);
/* Also saves new answers in the cache. */
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Always answers. The result lives until the next call on this symbolizer. */
struct symbol symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address);

/* The machine code at `address`, or NULL unless the file holds all `size` bytes. */
const uint8_t *symbolizer_code(struct symbolizer *symbolizer, uint64_t address, uint64_t size);

/* Calls `on_line` in address order wherever the innermost source line changes in the range. */
void symbolizer_lines(struct symbolizer *symbolizer, uint64_t address, uint64_t size,
                      void (*on_line)(void *context, uint64_t address, const char *file,
                                      uint32_t line),
                      void *context);

/* A word in the file's own data, by the file's address. `user_address` is code of this file that
 * uses it, or 0: its unit is searched first. Without `reads_types`, only the symbol table is asked.
 * The guard of a C++ static is "guard variable for NAME". */
struct data_name symbolizer_name_global(struct symbolizer *symbolizer, uint64_t address,
                                        uint64_t user_address, bool reads_types);

/* A word anywhere, by its runtime address, through the variables of one frame and its inlined
 * calls. `memory` reads a copy of the stack, and may fail elsewhere. */
struct data_name symbolizer_name_through_frame(struct symbolizer *symbolizer,
                                               const struct frame_state *frame,
                                               const struct memory *memory,
                                               struct sought_word word);

/* The imported function that the call at a caller's location (a return address less one) goes to,
 * through a PLT entry or a GOT slot; NULL for any other call. Demangled, without "@plt" or a
 * version. It lives until the next call. */
const char *symbolizer_callee(struct symbolizer *symbolizer, uint64_t address);

/* The next thing that the user should know, such as debug information that exists but cannot be
 * read, with the remedy; NULL when there is no more. Each is given once. Free it with g_free. */
char *symbolizer_take_warning(struct symbolizer *symbolizer);
