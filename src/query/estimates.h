/* Which figures are estimates in a recording that was made without privilege. */
#pragma once

#include "analysis/account.h"
#include "query/table.h"

/* A heading or a figure in text begins with it. */
#define ESTIMATE_MARK "~"

bool estimates_include(const struct profile *profile, enum column column);
/* Fills in the table's `estimated`. */
void estimates_mark(struct result_table *table, const struct profile *profile);
/* Says what the mark means, if the table has any. */
void estimates_explain(struct result_table *table, const struct profile *profile);
/* Warns if other programs have made the waits seem longer. */
void estimates_check_load(struct result_table *table, const struct account *account);
