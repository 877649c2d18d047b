/* The one engine behind every view: filters, groups, sorts and cuts a profile. It does no output.
 */
#pragma once

#include "query/views.h"

/* How a recording must be loaded to answer `request`. */
struct profile_options query_profile_options(const struct request *request);

/* `for_text` applies the view's row limit where the request has none. */
struct result_table *query_run(const struct request *request, const struct profile *profile,
                               bool for_text, GError **error);

/* A profile with its account, kept for the viewer's many questions. Threads may share one. */
struct study {
    const struct profile *profile;
    struct account account;
    GError *lack; /* why there is no account, or NULL */
};

void study_init(struct study *study, const struct profile *profile);
void study_deinit(struct study *study);

/* A table without rows, whose notes are those that any view would have. */
struct result_table *study_notes(const struct study *study, const struct request *request);

/* `filter`, unless it is NULL, takes the place of the request's conditions. */
struct result_table *study_answer(const struct study *study, const struct request *request,
                                  const struct filter *filter, GError **error);
