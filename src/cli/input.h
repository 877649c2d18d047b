/* What the commands that read a recording share. */
#pragma once

#include "model/profile.h"

enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};

/* Parses the options of `weft COMMAND`, and refuses a recording among the `*operands`. */
bool input_parse_options(const char *command, const GOptionEntry *entries, char **argv,
                         char **const *operands, GError **error);
/* The one file that -i gave, or else the newest here. Free it with g_free. */
char *input_choose(char **inputs, GError **error);
/* Shows the progress of a slow reading, from now. Call progress_clear after it. */
void input_show_progress(struct profile_options *options, uint64_t *started_ns);
/* Prints the error, and returns the exit status for it. */
int input_fail(const GError *error);
