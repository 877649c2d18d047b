/* Decides which threads, samples and waits a query is about.
 *
 * Conditions on one key are joined by OR, on different keys by AND, and one on code holds for a
 * stack if it holds for any frame. A pattern that is exactly some name means only that name.
 * Otherwise it is a glob and, if that matches no function, a name without its scopes. */
#pragma once

#include "query/keys.h"

struct condition {
    enum key key;
    char *pattern;
};

/* Adds a note to `table`, which may be NULL, for each condition that nothing matches. */
struct filter *filter_create(const struct profile *profile, const GArray *conditions,
                             struct result_table *table);
void filter_destroy(struct filter *filter);
/* Keeps, of what the conditions keep, only one value of a key on threads. Replaces the last call.
 */
void filter_narrow(struct filter *filter, enum key key, uint64_t identity);

bool filter_has_key(const struct filter *filter, enum key key);
bool filter_has_code(const struct filter *filter);
bool filter_has_place(const struct filter *filter);

/* By the conditions on threads alone. */
bool filter_keeps_usage(const struct filter *filter, uint32_t usage);
bool filter_keeps_sample(const struct filter *filter, const struct sample *sample);
bool filter_keeps_wait(const struct filter *filter, const struct wait *wait);
/* The filter must have no condition on `kind`. */
bool filter_keeps_access(const struct filter *filter, const struct access_sum *sum,
                         const struct spot *spot);
/* Whether this one frame meets the conditions on every code key. */
bool filter_matches_frame(const struct filter *filter, const struct frame *frame);
/* Whether a condition on `function` names that of this frame. */
bool filter_names_function(const struct filter *filter, const struct frame *frame);
