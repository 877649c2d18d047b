/* What a program calls a word of its memory, such as the one that a thread waits on. */
#pragma once

#include <glib.h>

#include "symbols/unwind/expression.h"

/* From the least to the most telling. */
enum data_name_kind {
    DATA_UNNAMED,
    DATA_POINTER, /* a variable that points straight at it: "*lock" */
    DATA_LOCAL,   /* a variable on a stack: "state.lock" */
    DATA_FIELD,   /* the type around it: "queue.lock", "Cache::Shard.mutex_", "table.locks[3]" */
    DATA_SYMBOL,  /* a global, by the symbol table alone: "cache" */
    DATA_GLOBAL,  /* "cache.lock", "shards[3].mu" */
};

/* The name stops at the object that the user thinks of: a mutex, not the integer inside it. */
struct data_name {
    enum data_name_kind kind;
    char *text;
    char *type;          /* of what the text names, as in "pthread_cond_t"; NULL when unknown */
    uint64_t offset;     /* of the word within that */
    uint64_t owner_size; /* these two as in the recording */
    uint64_t owner_offset;
};

struct sought_word {
    uint64_t runtime_address;
    /* Of the access to it. With 0 it is one that threads wait on, so only a lock or an integer. */
    uint8_t access_size;
};

void data_name_deinit(struct data_name *name);

/* One frame of a stopped thread. */
struct frame_state {
    uint64_t address;       /* the file's own, inside the instruction being run */
    uint64_t load_bias;     /* what turns the file's addresses into the process's */
    uint64_t frame_address; /* DWARF's CFA */
    struct registers registers;
    GArray *globals; /* the file's addresses of those that its function uses; may be NULL */
};
