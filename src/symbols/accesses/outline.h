/* The direct jumps and branches of one function, which show how a thread came to an instruction. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/range_table.h"

struct edge {
    uint64_t from;
    uint64_t to;
};

struct outline {
    struct range function;
    GArray *edges;  /* by their destinations */
    uint8_t *marks; /* for each byte of it */
};

/* From its first instruction to the branch that goes back there. */
struct loop {
    uint64_t head;
    uint64_t tail; /* 0 for no loop */
};

struct outline *outline_create(const struct listing *code, struct range function);
void outline_destroy(struct outline *outline);

/* The innermost one around `address`. */
struct loop outline_loop(const struct outline *outline, uint64_t address);
/* The operation that ends at `address`, or 0. */
uint64_t outline_above(const struct outline *outline, uint64_t address);
/* The operation that ran just before the one at `address`, or 0 if that is in doubt or a call. In a
 * loop, the thread is taken to have been round it before. */
uint64_t outline_previous(const struct outline *outline, struct loop loop, uint64_t address);
