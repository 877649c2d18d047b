/* The one engine behind every view: filters, groups, sorts and cuts a profile. It does no output.
 */
#pragma once

#include "query/views.h"

/* How a recording must be loaded to answer `request`. */
struct profile_options query_profile_options(const struct request *request);

/* `for_text` applies the view's row limit where the request has none. */
struct result_table *query_run(const struct request *request, const struct profile *profile,
                               bool for_text, GError **error);
