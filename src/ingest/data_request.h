/* A question for the naming thread: what does the program call this word of its memory? */
#pragma once

#include <glib.h>

#include "symbols/data_name.h"
#include "symbols/unwind/unwinder.h"

struct data_frame {
    uint32_t module;
    struct frame_state state;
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
};

static inline void data_request_destroy(struct data_request *request)
{
    g_clear_pointer(&request->frames, g_array_unref);
    g_free((void *)request->copy.bytes);
    g_free(request);
}
