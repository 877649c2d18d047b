/* The user behind sudo. The program runs as that user, and so does the recorder once it has opened
 * what needs root, so that it reads and writes only what they may. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct caller {
    bool under_sudo; /* otherwise the caller is the current user, and the rest is unset */
    uid_t uid;
    gid_t gid;
    char *name;                    /* NULL for a user without an account */
    bool lost_limit[RLIM_NLIMITS]; /* to sudo */
    struct rlimit limits[RLIM_NLIMITS];
};

/* Also puts back the environment and umask that sudo replaced. Call it before there are threads,
 * and before changing a limit. */
bool caller_init(struct caller *caller, GError **error);
void caller_deinit(struct caller *caller);

/* Whether they could without sudo. Call it only under sudo. */
bool caller_can_read(const struct caller *caller, const char *path);

/* Gives up root for good, after making room for the limits below. Returns 0 or an errno. */
int caller_become(const struct caller *caller);
/* The same, with a message. */
bool caller_leave_root(const struct caller *caller, GError **error);
/* The same, but keeps the one capability that opens a process's deleted files through /proc. If it
 * `attaches`, also those that read any process's mappings and files. */
bool caller_become_for_recording(const struct caller *caller, bool attaches, GError **error);
/* The same, but it can still send signals to any process. Returns 0 or an errno. */
int caller_become_for_signalling(const struct caller *caller);

/* Puts back the resource limits that sudo replaced, as far as the hard limits allow. */
void caller_restore_limits(const struct caller *caller);
