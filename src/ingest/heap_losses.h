/* The calls of the allocator that a collector saw but could not report. BPF writes this while the
 * recorder reads it, so it needs no C library.
 *
 * A lost allocation only leaves a block unknown. A lost free would leave one that is no longer
 * there, so its time is kept by a hash of its address, and puts older blocks there in doubt. */
#pragma once

#include <linux/types.h>

enum {
    /* A prime, so that aligned addresses use every slot. */
    LOST_FREE_SLOT_COUNT = 16381,
    LOSING_THREAD_SLOT_COUNT = 1024,
};

struct heap_losses {
    __u64 counts[LOSING_THREAD_SLOT_COUNT]; /* by the thread's key, modulo the size */
    __u64 free_ns[LOST_FREE_SLOT_COUNT];    /* by address, modulo the size */
};
