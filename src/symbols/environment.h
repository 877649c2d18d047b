/* What all parts of one symbolizer share: its options, and the way to speak to the user. */
#pragma once

#include "symbols/symbolizer.h"

struct environment {
    char *path;   /* where the program found the file */
    char *module; /* its base name */
    struct symbolizer_options options;
    GQueue warnings;            /* not yet taken */
    GHashTable *warned_formats; /* the kinds of warning given so far */
};

void environment_init(struct environment *environment, const char *path,
                      const struct symbolizer_options *options);
void environment_deinit(struct environment *environment);

/* Only the first warning of each format is kept: one cause tends to strike every unit of a file. */
void environment_warn(struct environment *environment, const char *format, ...) G_GNUC_PRINTF(2, 3);
void environment_warn_overwritten(struct environment *environment);
bool environment_has_warned(const struct environment *environment);

/* Announces a slow step. False means that the user no longer wants to wait. */
bool environment_progress(const struct environment *environment, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
