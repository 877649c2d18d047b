/* `weft report`: prints one view of a recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* argv[0] is "report". Returns the exit status. */
int report_main(int argc, char **argv);

/* Prints the summary of the recording at `path` as text, as `weft record` does at its end. */
bool report_print_summary(const char *path, FILE *stream, GError **error);
