/* Words for a file, pipe or socket that the kernel has described. */
#pragma once

#include "collect/kernel/channel.h"

/* A path, "pipe", "eventfd", "tcp to 10.0.0.7:5432" or "unix socket /run/db". Free it with g_free.
 */
char *file_name_of(const struct raw_file *file);
/* Whether it is a socket on which others' requests arrive. */
bool file_serves_requests(const struct raw_file *file);
