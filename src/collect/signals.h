/* The signals that reach the recorder. None of them ends it: each arrives as data, and is passed on
 * to the program unless the program got it too. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

#include "collect/caller.h"

struct signals {
    int fd; /* readable when one has arrived */
    sigset_t original_mask;
    struct sigaction original_child_action;
    pid_t witness;
    int witness_socket;
};

#define SIGNALS_UNWATCHED ((struct signals){.fd = -1, .witness_socket = -1})

/* Call before there are threads. The signals stay blocked after signals_deinit. */
bool signals_init(struct signals *signals, const struct caller *caller, GError **error);
void signals_deinit(struct signals *signals);

/* Undoes signals_init in a child, before exec. */
void signals_restore(const struct signals *signals);
/* The same for a child that does not exec. The witness stays its parent's. */
void signals_disown(struct signals *signals);

/* The next signal that has arrived, or 0. Unless `program` is 0, it has then been sent it once. */
int signals_next(struct signals *signals, pid_t program);
