/* Works out which memory a sampled thread has just used, from its machine code, its registers and
 * the top of its stack. An address that those do not determine is left out. */
#pragma once

#include "symbols/unwind/binary.h"
#include "symbols/unwind/expression.h"

enum {
    ACCESS_LIMIT = 24
};

struct access {
    uint64_t address;
    uint64_t code_address; /* of its instruction, in the file */
    uint8_t size;
    bool writes;   /* itself, or a store to the same place follows at once */
    bool is_local; /* a variable of the function's own frame */
    bool is_stalled;
    bool is_foreseen; /* as in enum access_flag */
};

/* A thread that was interrupted in a file's code. */
struct stopped_thread {
    const struct registers *registers;
    uint64_t code_address; /* in the file */
    struct memory stack;   /* as it was then */
    struct memory steady;  /* any other word, if it is known not to change */
};

/* What has been learnt about the code of one file. `binary` must outlive it. */
struct access_finder *access_finder_create(struct binary *binary);
void access_finder_destroy(struct access_finder *finder);

/* Fills `accesses`, the latest first, and returns how many there are. At most one is stalled. Most
 * addresses are sampled only once, so the first sample at each is not looked into, nor are the
 * first few in a large function. */
size_t access_finder_find(struct access_finder *finder, const struct stopped_thread *thread,
                          struct access accesses[ACCESS_LIMIT]);
/* The access to `word` at which a watchpoint stopped the thread. False if it is not understood. */
bool access_finder_find_watched(struct access_finder *finder, const struct stopped_thread *thread,
                                uint64_t word, struct access *access);
/* Whether the instruction is in a loop that takes it through memory in small steps. */
bool access_finder_is_sequential(struct access_finder *finder, uint64_t code_address);
/* The file's addresses of the globals that the function around `code_address` names, or NULL.
 * Release it with g_array_unref. */
GArray *access_finder_list_globals(struct access_finder *finder, uint64_t code_address);
