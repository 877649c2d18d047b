/* Finds the heaviest candidate in each of many contests, such as each object's costliest site.
 * Contests are small numbers. A zeroed ballot is empty. */
#pragma once

#include <glib.h>

#include "base/pair_map.h"

struct ballot {
    struct pair_map weights;
    GArray *leaders;
};

void ballot_deinit(struct ballot *ballot);
/* Adds `weight` to `candidate`. If that makes it the leader, `token` is what the contest yields. */
void ballot_vote(struct ballot *ballot, uint32_t contest, uint64_t candidate, uint64_t weight,
                 const void *token);
/* NULL for a contest without votes. */
const void *ballot_winner(const struct ballot *ballot, uint32_t contest);
/* The winner's weight, of a contest that has one. */
uint64_t ballot_winning_weight(const struct ballot *ballot, uint32_t contest);
