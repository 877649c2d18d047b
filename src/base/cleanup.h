/* Scope cleanup for what g_autoptr and g_autofree do not cover. */
#pragma once

#include <unistd.h>

/* Closes *fd if it is open, and marks it closed. */
static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* Takes a descriptor out of its variable, so that the end of the scope leaves it open. */
static inline int steal_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_CLOSE CLEANUP(close_fd)
