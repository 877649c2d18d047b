/* What a session asks of a collector, and the choice of one by trying. */
#pragma once

#include "ingest/ingest.h"

enum collector_choice {
    COLLECTOR_AUTO,
    COLLECTOR_KERNEL,
    COLLECTOR_USER,
};

struct collector_options {
    enum collector_choice choice;
    uint32_t rate_hz;     /* 0 for the default */
    bool attaches;        /* otherwise the next process that this thread forks is the program */
    bool probes_heap;     /* only the kernel collector can, and only for one process */
    char *const *command; /* of the program, unless it attaches */
};

/* A collector's own struct begins with this. Only creating it and `follow` may need privilege. */
struct collector {
    const struct collector_methods *methods;
    /* The scheduler then moves the program off the recorder's CPU, which costs it more. */
    bool needs_priority;
    int fd;               /* readable when it is time to drain */
    uint64_t due_ns;      /* the same, by the clock; 0 leaves it to the caller */
    char **environment;   /* NAME=value, to set for the program; NULL for none */
    char *fallback_cause; /* why a better one cannot run, unless that is only a lack of privilege */
    char *warning; /* of what the recording will lack, as far as `follow` can tell; or NULL */
};

struct collector_methods {
    /* Call once the process exists and, for a new one, before it runs the program. */
    bool (*follow)(struct collector *collector, pid_t pid, GError **error);
    /* Fills in what it knows of the run, and how to name the kernel's addresses. Call it as the
     * user, after `follow`; `environment` is set from then on. */
    void (*describe)(struct collector *collector, struct ingest_options *options);
    /* Begins to report a process that is already running, with the threads that it has and where
     * they wait. The recording must have started. */
    bool (*take_census)(struct collector *collector, struct ingest *ingest, pid_t pid,
                        GError **error);
    /* Reports all that happened up to `watermark_ns`, which must be in the past. */
    void (*drain)(struct collector *collector, struct ingest *ingest, uint64_t watermark_ns);
    /* Threads' states are reported either way. */
    void (*sample)(struct collector *collector, bool is_wanted);
    /* Stops watching and fills in its counts. Kernel addresses can still be named. */
    void (*stop)(struct collector *collector, struct ingest *ingest, struct end_record *end);
    void (*destroy)(struct collector *collector);

    /* A collector may have these two, for many processes at once. The first takes the place of
     * `follow`, for all that are ever in a control group or, with -1, on the machine. */
    bool (*follow_group)(struct collector *collector, int cgroup_fd, GError **error);
    bool (*take_group_census)(struct collector *collector, struct ingest *ingest,
                              const GArray *pids, GError **error);
    /* Ends a process in the recording, though it runs on. */
    void (*release)(struct collector *collector, struct ingest *ingest, pid_t pid);
};

/* The best one that starts, of those that the choice allows. */
struct collector *collector_create(const struct collector_options *options, GError **error);
void collector_destroy(struct collector *collector);
