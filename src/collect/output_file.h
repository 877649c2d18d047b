/* The file that a recording goes to. It is made before the program starts, so that a bad path is
 * found first, but replaces nothing until the program has started. Only its owner can read it. A
 * link of that name is never written through: it is replaced, or refused. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct output_file {
    char *path;
    char *uncommitted_path; /* what to delete if the program never starts */
    int named_fd;           /* N if the path needs it open, as /dev/fd/N does; else -1 */
    bool can_be_read;       /* back, by its path */
};

/* Whether `path`, which may be NULL, names what Weft can only write into and not replace. */
bool output_file_is_written_in_place(const char *path);
/* Returns the descriptor, or -1. Without `path` it takes the next free PROGRAM.N.weft. */
int output_file_open(struct output_file *file, const char *path, const char *program,
                     GError **error);
void output_file_deinit(struct output_file *file);

/* Gives it its name; a file that had that name becomes NAME.old. */
bool output_file_commit(struct output_file *file, GError **error);

/* A file that is to take the place of one that Weft made. */
struct successor {
    char *temporary_path;
    const struct output_file *file;
    int old_fd;
};

/* Returns its descriptor, or -1. `old_fd` must stay open while `successor` is in use. */
int successor_open(struct successor *successor, const struct output_file *file, int old_fd,
                   GError **error);
/* Gives it the name that the old file has by now, if that has any. */
bool successor_publish(struct successor *successor, GError **error);
void successor_deinit(struct successor *successor);
