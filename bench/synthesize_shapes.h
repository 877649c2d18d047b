/* The made-up programs. Each writes every row of a recording but the last. */
#pragma once

#include "synthesize_maker.h"

enum {
    SERVER_LEAST_THREADS = 6, /* one for each pool */
    WIDE_LEAST_EVENTS = 30,   /* enough functions for one stack */
};

void make_lock(struct maker *maker);
void make_ring(struct maker *maker);
void make_barrier(struct maker *maker);
void make_server(struct maker *maker);
void make_wide(struct maker *maker);
