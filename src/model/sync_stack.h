/* What the frames below the user's, and those in the kernel, say about synchronisation. */
#pragma once

#include "model/code.h"
#include "runtimes/linux.h"
#include "runtimes/sync.h"

struct sync_stack {
    enum wait_kind kind; /* that a wait here is of; WAIT_OTHER when the names do not say */
    bool in_primitive;
    bool in_spin_lock;
    bool in_critical;
    bool yields;
    bool is_rusts;
    const struct module *runtime; /* the parallel runtime that it is in, or NULL */
};

/* Remembers its answers. A zeroed one with `code` set is ready. */
struct sync_reader {
    const struct code *code;
    struct pair_map functions;
    GPtrArray *kernel_names;
};

void sync_reader_deinit(struct sync_reader *reader);

struct sync_stack sync_read_stack(struct sync_reader *reader, uint32_t stack);

/* The named functions of a kernel stack, innermost first, from the first that is not the
 * scheduler's, whose stack `*reason_stack` is set to. They live until the next call. */
struct kernel_path sync_read_kernel_stack(struct sync_reader *reader, uint32_t kernel_stack,
                                          uint32_t *reason_stack);
