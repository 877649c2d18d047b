/* The cache lines that samples have stalled on lately, in a table of a fixed size. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    WARM_LINE_COUNT = 4096,
    RECENT_SAMPLE_COUNT = 256,
};

struct warm_line {
    uint64_t address;
    uint32_t process; /* the recording's id */
    uint32_t heat;    /* its stalls, of which older ones count for less */
    uint64_t cooled_ns;
    uint64_t stall_count;
    uint64_t stalled_ns; /* when the last was */
    uint64_t users;      /* a bit for each thread that it is known of, by its id modulo 64 */
    uint32_t staller;    /* the key of the last thread to stall */
    bool is_written;
    uint64_t landmark; /* one address in it, or 0 */
    uint64_t origin;   /* of that, as regions_origin last gave it */

    /* These belong to whoever sets watchpoints. */
    uint32_t watch_count;
    uint64_t next_watch_ns;
};

/* A zeroed one is empty. */
struct heat {
    struct warm_line lines[WARM_LINE_COUNT];
    struct warm_line *to_watch; /* the best of those that are due, or NULL */
    struct {
        uint32_t thread; /* its key */
        uint64_t time_ns;
    } recent_samples[RECENT_SAMPLE_COUNT];
};

/* NULL unless the line of `address` is in the table. */
struct warm_line *heat_find(struct heat *heat, uint32_t process, uint64_t address);
/* Notes a stall. NULL if a warmer line keeps its place in the table. */
struct warm_line *heat_add(struct heat *heat, uint32_t process, uint64_t address, uint64_t now_ns);

/* Whether it takes enough time to be worth a name. */
bool warm_line_is_notable(const struct warm_line *line);

static inline uint64_t warm_line_user(uint32_t thread_id)
{
    return UINT64_C(1) << thread_id % 64;
}
