/* The switches that were read from perf and not yet told, and the sightings of their waits.
 *
 * They are read ahead of the story. So a wait that is still going on is looked at before it is
 * told, and one that has ended is told with its length. */
#pragma once

#include "collect/user/kernel_time.h"

struct runner {
    struct character character;
    struct kernel_time kernel_time;
    bool is_introduced;
    uint32_t exec_count;
    uint32_t last_kind;        /* of the moves that were read */
    uint64_t open_block;       /* the number, plus one, of a block that no run has followed yet */
    bool was_reopened;         /* that block */
    struct sighting *sighting; /* whose wait is yet to be found */
    uint32_t block_count;      /* among the moves from this number on */
    uint64_t counted_from;
};

struct moves {
    struct story *story;
    GHashTable *runners;   /* by tid, up to the last move */
    GArray *list;          /* struct move; a start has its maker's tid in `cpu` */
    uint64_t first_number; /* of the first in that */
    guint told_count;
    GArray *unsighted;  /* waits that were told while they went on, without a sighting */
    GPtrArray *sighted; /* runners */
    uint64_t sighted_ns;
};

void moves_init(struct moves *moves, struct story *story);
void moves_deinit(struct moves *moves);

/* NULL when there is none. */
struct runner *moves_find_runner(const struct moves *moves, uint32_t tid);
/* Adds its start too. `maker_tid` is 0 for a thread that is only now noticed. */
struct runner *moves_add_runner(struct moves *moves, uint32_t pid, uint32_t tid, uint32_t maker_tid,
                                uint64_t time_ns);
/* Call once its exit is told. */
void moves_destroy_runner(const struct moves *moves, struct runner *runner);

void moves_add(struct moves *moves, struct runner *runner, enum event_kind kind, uint32_t cpu,
               uint64_t time_ns);
struct move *moves_at(const struct moves *moves, uint64_t index);

/* Looks at threads that are blocked at `time_ns`, up to which the moves are added. Returns how many
 * blocks there are. Then add the moves up to the present, and have the sightings matched. */
uint32_t moves_sight(struct moves *moves, uint64_t time_ns);
void moves_match_sightings(struct moves *moves);

/* Tells a run, preempt, block or exit. */
void moves_tell(struct moves *moves, struct move *move);
void moves_drop_told(struct moves *moves);
