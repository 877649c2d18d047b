/* A question for the naming thread: what does the program call this word of its memory? */
#pragma once

#include <glib.h>

#include "ingest/peeks.h"
#include "symbols/data_name.h"
#include "symbols/unwind/unwinder.h"

struct data_frame {
    uint32_t module;
    struct frame_state state; /* it owns the globals */
};

struct data_request {
    uint64_t time_ns;
    uint32_t process;
    uint64_t address;

    /* For a word in a file's data. */
    uint32_t module;
    uint64_t file_address;
    uint64_t user_address;
    bool reads_types;

    /* For any other. It owns the copy's bytes. */
    uint64_t stack_fingerprint;
    GArray *frames;
    struct stack_copy copy;

    /* If it is one that the code accesses, and not a lock. */
    uint8_t access_size;
    GArray *snippets; /* struct snippet: what its variables point at */
};

/* A struct memory's function. */
static inline bool data_request_read(const void *context, uint64_t address, uint64_t *value)
{
    const struct data_request *request = context;
    return stack_copy_read(&request->copy, address, value) ||
           (request->snippets && snippets_read(request->snippets, address, value));
}

static inline void data_request_destroy(struct data_request *request)
{
    for (guint i = 0; request->frames && i < request->frames->len; i++)
        g_clear_pointer(&g_array_index(request->frames, struct data_frame, i).state.globals,
                        g_array_unref);
    g_clear_pointer(&request->frames, g_array_unref);
    g_clear_pointer(&request->snippets, g_array_unref);
    g_free((void *)request->copy.bytes);
    g_free(request);
}
