/* The file that a recording goes to. It is made before the program starts, so that a bad path is
 * found first, but replaces nothing until the program has started. Only its owner can read it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct output_file {
    char *path;
    char *uncommitted_path; /* what to delete if the program never starts */
    int named_fd;           /* N if the path needs it open, as /dev/fd/N does; else -1 */
    bool can_be_read;       /* back, by its path */
};

/* Returns the descriptor, or -1. Without `path` it takes the next free PROGRAM.N.weft. */
int output_file_open(struct output_file *file, const char *path, const char *program,
                     GError **error);
void output_file_deinit(struct output_file *file);

/* Gives it its name; a file that had that name becomes NAME.old. */
bool output_file_commit(struct output_file *file, GError **error);
