/* Words for the things that threads wait on. */
#pragma once

#include "model/profile.h"

/* What a wait that has no object of its own is doing: "page fault", "nanosleep". It is interned. */
const char *label_activity(const struct profile *profile, const struct wait *wait);

/* The library that stands for a wait's site, if that is nameless code of the system's; or NULL. */
const struct module *label_library(const struct wait *wait);

/* Sets each object's name, label, phrase and family. No two of a kind get the same label. */
void labels_assign(struct profile *profile);
/* "shards[3].mu" and "shards[7].mu" are both "shards[].mu". Free it with g_free. */
char *label_without_indexes(const char *name);
