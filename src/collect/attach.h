/* A process that was running before Weft. It is only ever looked at. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct attachment {
    pid_t pid;
    int fd; /* readable once it has ended; -1 without a process */
    char *name;
    char **command;
};

bool attachment_init(struct attachment *attachment, pid_t pid, GError **error);
void attachment_deinit(struct attachment *attachment);

bool attachment_has_ended(const struct attachment *attachment);
