/* Joins the users of each cache line, also across processes, and names the memory. */
#pragma once

#include "model/profile.h"

/* Call it after objects_assign. */
void spots_assign(struct profile *profile);

/* What the program calls the bytes of these accesses, or NULL. */
const char *spots_field(const struct access_sum *sum);
