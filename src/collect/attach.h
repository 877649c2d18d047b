/* What was running before Weft: a process, a control group or the whole machine. It is only ever
 * looked at. */
#pragma once

#include <sys/types.h>

#include "collect/group.h"

/* At most one of these is set. */
struct attachment_choice {
    pid_t pid;
    const char *cgroup;
    bool is_machine;
};

struct attachment {
    pid_t pid;           /* 0 for a group */
    int fd;              /* readable once the process has ended; -1 without one */
    struct group *group; /* NULL for a process */
    char *name;
    char **command;
};

/* `helper` is the recorder's other process, which no group includes. Either way, deinit it. */
bool attachment_init(struct attachment *attachment, const struct attachment_choice *choice,
                     pid_t helper, GError **error);
void attachment_deinit(struct attachment *attachment);

/* These two call the collector's methods of those names, for all that is attached to. */
bool attachment_follow(const struct attachment *attachment, struct collector *collector,
                       GError **error);
bool attachment_take_census(const struct attachment *attachment, struct collector *collector,
                            struct ingest *ingest, GError **error);

/* A control group ends when it is removed, not when it is empty. */
bool attachment_has_ended(const struct attachment *attachment);
