/* The summary's figures that come from the account of core time. */
#pragma once

#include "query/views.h"

/* `run->account` must be set. */
void verdict_columns_fill(const struct run *run);
