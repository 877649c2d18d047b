/* The findings of an account, the most rewarding first. */
#pragma once

#include "analysis/account.h"
#include "analysis/finding.h"

/* An array that owns them. */
GPtrArray *verdict_find(const struct account *account);
