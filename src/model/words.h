/* Finds the objects behind the words of memory that were waited or spun on. The words of one
 * condition variable are one object; an address that is used again for something else is two. */
#pragma once

#include "model/profile.h"

/* Gives each wait that has an address its object, with a kind and what is known of its name. */
void words_assign(struct profile *profile);
/* After that: the best name that a word had been given by `time_ns`, or else its first; or NULL. */
const struct data_name_record *words_find_name(const struct profile *profile, uint32_t process,
                                               uint64_t address, uint64_t time_ns);

/* Only some of the words that one stack uses get a name. If those all had one type and field, so do
 * the rest. `*agreed` begins as NULL, and `name` may be. */
void words_agree(const struct data_name_record **agreed, const struct data_name_record *name);
const struct data_name_record *words_shared_name(const struct data_name_record *agreed);
