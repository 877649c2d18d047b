/* A bounded search of the paths that lead on from a machine's state without doing work. */
#pragma once

#include "symbols/loops/machine.h"

enum {
    PATH_TURNS = 32,
    SEARCH_BUCKETS = 509
};

/* The way that a path took at a branch. */
struct turn {
    uint64_t place;
    uint64_t other_way; /* the address that it did not go to */
    uint64_t address;
    uint8_t depth; /* of calls */
    bool is_taken;
    bool is_choice; /* the other way was possible too */
};

struct path {
    unsigned steps;
    unsigned choices;
    unsigned turn_count;
    struct turn turns[PATH_TURNS];
};

enum verdict {
    PATH_GOES_ON,
    PATH_FAILS,
    PATH_ARRIVES
};

struct search {
    struct listing *code;
    int budget; /* of instructions */
    /* Asked before each instruction of each path. */
    enum verdict (*judge)(struct search *search, const struct machine *machine,
                          const struct path *path, const struct operation *next);
    void *context;
    uint8_t forks[SEARCH_BUCKETS]; /* how often it has forked, by a hash of the place */
};

/* Whether some path arrives. */
bool paths_search(struct search *search, const struct machine *start);

/* Runs the machine round to where it is, turning as `model` did where the values allow, and gives
 * the path that it took. False if it does not get there. */
bool paths_repeat(struct search *search, struct machine *machine, const struct path *model,
                  struct path *path);
