/* Starts the program in two steps, so that it can be watched from its first instruction. It gets
 * the descriptors, limits, signal state and priority that it would have had without Weft. */
#pragma once

#include <sys/resource.h>

#include "collect/caller.h"
#include "collect/signals.h"

#define LAUNCH_ERROR (g_quark_from_static_string("weft-launch"))

/* The codes of LAUNCH_ERROR are the exit statuses that `env` has for them. */
enum launch_error {
    LAUNCH_CANNOT_RUN = 126,
    LAUNCH_NOT_FOUND = 127,
};

struct launch {
    char *const *command;
    GArray *inherited;        /* descriptors */
    struct rlimit file_limit; /* the original one */
    pid_t pid;                /* 0 before launch_fork, and again once it has been waited for */
    int socket;
    int wait_status;
};

/* Call it before opening any file. */
void launch_init(struct launch *launch, char *const *command);
/* Ends a child that was never released; one that was runs on. */
void launch_deinit(struct launch *launch);

/* Raises the recorder's own limit on open files. Call it before launch_fork. */
void launch_raise_file_limit(struct launch *launch);
/* Makes the process, which then waits. */
bool launch_fork(struct launch *launch, const struct caller *caller, const struct signals *signals,
                 GError **error);
/* Lets it run the command, with `variables` set if they are not NULL, and returns when exec has
 * succeeded or failed. Of the inherited descriptors the recorder keeps only standard error and
 * `kept_fd`, which may be -1. */
bool launch_release(struct launch *launch, char *const *variables, int kept_fd, GError **error);
/* Whether the program has ended; `wait_status` is then set. */
bool launch_has_ended(struct launch *launch);
