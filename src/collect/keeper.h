/* sudo can give its child a terminal of its own, which it closes when that child ends. A program
 * that outlives the recording would die of that. So there sudo's child stays behind as a keeper,
 * with the recorder as its child, and lasts until both the recorder and the program have ended. */
#pragma once

#include "collect/signals.h"

struct keeper {
    pid_t recorder; /* 0 in the recorder itself */
    int pipe;       /* carries the program's pid to the keeper; -1 when there is no keeper */
    struct signals signals;
};

/* Where a keeper is needed, returns in two processes. Call it before there are threads. */
bool keeper_start(struct keeper *keeper, const struct caller *caller, GError **error);
void keeper_deinit(struct keeper *keeper);

/* In the recorder, before the program runs. */
void keeper_entrust(const struct keeper *keeper, pid_t program);
/* In the keeper. Passes signals on until all is over, and returns the recorder's wait status. */
int keeper_wait(struct keeper *keeper, void (*tell)(const char *message));
