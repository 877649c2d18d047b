/* The memory that a program's samples stalled on, and the other users of the same cache lines. */
#pragma once

#include "model/code.h"

enum {
    GAP_CLASS_COUNT = 64,
    WORDS_IN_LINE = CACHE_LINE_BYTES / WATCHED_BYTES,
};

/* A cache line or, without an address, all the memory that one instruction goes through. */
struct spot {
    uint32_t id;        /* its index */
    uint64_t address;   /* in the first process that used it */
    const char *label;  /* "tallies", "pair.left", "memory used in scan" */
    const char *family; /* shared by those that one fix would mend */
    bool is_named;
    const struct region_record *shared; /* either may be NULL */
    const struct region_record *block;
    const struct object *lock; /* a contended one that is in the line */
    uint32_t user_count;
    uint64_t stall_count;
    uint64_t stall_ns;

    /* Without an address. A leap is from one of a thread's stalls to its next. */
    uint64_t span; /* the bytes that its addresses spread over */
    uint64_t leap_count;
    uint64_t far_count;
    uint64_t turn_count; /* against the direction of the one before */
    uint64_t cold_count; /* stalls on lines that are too many for a cache */
    bool is_sequential;
};

/* One thread on one cache line. A sample that shows it there is a sighting. */
struct line_user {
    uint32_t thread;
    uint64_t address;
    uint32_t era;      /* counts the objects that were there before */
    uint64_t until_ns; /* the last moment of that */
    struct spot *line;
    uint32_t sighting_count;
    /* These count the thread's own samples. */
    uint64_t first_sample;
    uint64_t last_sample;
    uint32_t gap_counts[GAP_CLASS_COUNT]; /* by the distance between sightings, less one */

    uint32_t watch_counts[WORDS_IN_LINE];
    uint32_t busy_counts[WORDS_IN_LINE]; /* those that saw it use the word often */
    uint64_t watched_bytes;              /* in those, as bits */
    uint64_t watched_written_bytes;
};

#define NO_USER UINT32_MAX

/* Like accesses by one thread. */
struct access_sum {
    uint32_t usage;
    uint32_t stack;
    uint32_t sample; /* that stalled on them, plus one; or 0 */
    uint32_t user;   /* NO_USER unless their line is hot */
    uint32_t flags;  /* enum access_flag */
    uint32_t size;
    uint64_t address; /* without a user, one that was named, or 0 */
    uint64_t count;
    uint64_t stall_ns;
    uint64_t last_ns;
    struct spot *range;                  /* NULL unless they stalled */
    const struct data_name_record *name; /* either may be NULL */
    const struct region_record *block;
};

struct accesses {
    GArray *sums;
    GArray *users;
    GPtrArray *spots;
    GArray *regions; /* struct region_record, with interned names and the profile's stacks */
};

void accesses_init(struct accesses *accesses);
void accesses_deinit(struct accesses *accesses);
struct spot *accesses_add_spot(struct accesses *accesses);

static inline struct access_sum *accesses_sum(const struct accesses *accesses, uint32_t index)
{
    return &g_array_index(accesses->sums, struct access_sum, index);
}

static inline struct line_user *accesses_user(const struct accesses *accesses, uint32_t index)
{
    return &g_array_index(accesses->users, struct line_user, index);
}

/* NULL unless it is hot. */
static inline struct spot *accesses_line(const struct accesses *accesses,
                                         const struct access_sum *sum)
{
    return sum->user != NO_USER ? accesses_user(accesses, sum->user)->line : NULL;
}

/* Those of its line, as bits. */
static inline uint64_t access_sum_bytes(const struct access_sum *sum)
{
    uint64_t bytes = sum->size < CACHE_LINE_BYTES ? (UINT64_C(1) << sum->size) - 1 : UINT64_MAX;
    return bytes << sum->address % CACHE_LINE_BYTES;
}
