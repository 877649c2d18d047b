/* Adds weights up by place in the code, to say where most of something happens. */
#pragma once

#include "model/code.h"

struct place {
    const struct frame *frame; /* on the function's heaviest line */
    double weight;
    uint64_t count;
    uint32_t thread_count;
    uint32_t stack;     /* the heaviest */
    const void *detail; /* the heaviest, and its weight */
    double detail_weight;

    double frame_weight;
    double stack_weight;
};

/* A zeroed one is empty. */
struct places {
    GArray *list;
    struct pair_map indexes;
    struct pair_map sums;
    double weight;
};

/* What there is to add. All but the weight may be 0 or NULL. */
struct visit {
    const struct frame *frame;
    double weight;
    uint64_t count;
    uint32_t thread;
    uint32_t stack;
    const void *detail;
};

void places_deinit(struct places *places);
/* Places are functions. */
void places_add(struct places *places, struct visit visit);
/* Puts the heaviest first, after which none may be added. */
void places_sort(struct places *places);
/* NULL past the last. */
const struct place *places_at(const struct places *places, uint32_t index);

/* The user's named functions that lead to `frame` in `stack`, innermost first: "flush < write <
 * run". Free it with g_free. */
char *places_callers(const struct code *code, uint32_t stack, const struct frame *frame);
