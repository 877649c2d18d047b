/* One column of a table, split by a key on threads. A part's figures are those that the view gives
 * when it is filtered to that part, and are worked out when the first of them is needed. */
#pragma once

#include "query/query.h"

struct unfolding {
    enum column column;
    enum key key;
    GArray *parts; /* struct part: places in rising order, the others by CPU time */

    const struct study *study;
    struct request request; /* borrows all that it points to */
    struct filter *filter;
    struct pair_map rows;    /* by identity: a row of the whole table, plus one */
    struct pair_map indexes; /* by part and row: one of `cells`, plus one */
    GArray *cells;
};

struct part {
    const struct usage *usage; /* any of its own */
    uint64_t cpu_ns;
    bool is_known;
};

/* Whether `view` can split `column`. */
bool unfolding_is_possible(const struct view *view, enum column column);

/* `whole` is the answer to `request`. All of them must outlive it. */
struct unfolding *unfolding_create(const struct study *study, const struct request *request,
                                   const struct result_table *whole, enum column column,
                                   enum key key);
void unfolding_destroy(struct unfolding *unfolding);

/* Free it with g_free. */
char *unfolding_label(const struct unfolding *unfolding, uint32_t part);
/* NULL if the part has nothing of that row. Valid until the next call. */
const struct cell *unfolding_cell(struct unfolding *unfolding, uint32_t part, uint32_t row);
