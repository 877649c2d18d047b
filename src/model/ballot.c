#include "model/ballot.h"

#include <stdbool.h>

struct leader {
    uint64_t weight;
    const void *token;
};

void ballot_deinit(struct ballot *ballot)
{
    pair_map_deinit(&ballot->weights);
    g_clear_pointer(&ballot->leaders, g_array_unref);
}

void ballot_vote(struct ballot *ballot, uint32_t contest, uint64_t candidate, uint64_t weight,
                 const void *token)
{
    if (!ballot->leaders)
        ballot->leaders = g_array_new(false, true, sizeof(struct leader));
    if (contest >= ballot->leaders->len)
        g_array_set_size(ballot->leaders, contest + 1);

    /* A candidate starts at 1, because the map cannot hold 0 and a vote may weigh nothing. */
    uint64_t sum = pair_map_get(&ballot->weights, contest, candidate);
    sum = MAX(sum, 1) + weight;
    pair_map_set(&ballot->weights, contest, candidate, MAX(sum, 1));
    struct leader *leader = &g_array_index(ballot->leaders, struct leader, contest);
    if (sum > leader->weight || !leader->token)
        *leader = (struct leader){sum, token};
}

const void *ballot_winner(const struct ballot *ballot, uint32_t contest)
{
    if (!ballot->leaders || contest >= ballot->leaders->len)
        return NULL;
    return g_array_index(ballot->leaders, struct leader, contest).token;
}

uint64_t ballot_winning_weight(const struct ballot *ballot, uint32_t contest)
{
    return g_array_index(ballot->leaders, struct leader, contest).weight - 1;
}
