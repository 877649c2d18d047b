/* Many processes as one subject: those of a control group, or all. The collector follows those that
 * members start; for those that join or leave, the list of members is read again and again. The
 * recorder and kernel threads are never members. */
#pragma once

#include "collect/collector.h"

struct group {
    char *folder; /* NULL for the whole machine */
    pid_t helper; /* the recorder's other process */
    struct collector *collector;
    GHashTable *listed;  /* these three are sets of pids; this is of the last reading */
    GHashTable *settled; /* those of them that were taken in, or cannot be */
    GHashTable *absent;  /* those that are recorded, but were not listed */
    uint64_t due_ns;     /* when to read the list again */
    GArray *first_members;
    GError *refusal; /* why the first process that cannot be recorded cannot */
    bool is_gone;
    bool has_noted_refusal;
};

/* `cgroup` is as cgroup_find takes it, or NULL for the whole machine. Either way, deinit it. */
bool group_init(struct group *group, const char *cgroup, pid_t helper, GError **error);
void group_deinit(struct group *group);

/* These two are to a group what the collector's methods of those names are to a process. */
bool group_follow(struct group *group, struct collector *collector, GError **error);
bool group_take_census(struct group *group, struct ingest *ingest, GError **error);
/* Takes in the processes that have joined, and lets go of those that have left. */
void group_update(struct group *group, struct ingest *ingest);
