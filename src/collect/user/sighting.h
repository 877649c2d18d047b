/* One look at a blocked thread: its call, its stack and what it waits for. The thread is neither
 * stopped nor signalled. */
#pragma once

#include "collect/user/open_files.h"
#include "collect/user/samples.h"
#include "collect/user/thread_files.h"

/* Which of the program's threads could end such a wait. */
enum waker_reach {
    REACH_NONE = 0,
    REACH_OWN_PROCESS = 1 << 0,
    REACH_OTHER_PROCESSES = 1 << 1,
};

/* A GLib RcBox, since other waits of the thread are taken to be like it. */
struct sighting {
    uint64_t time_ns;
    struct thread_place place;
    struct open_file file; /* its name is NULL without one */
    uint32_t flags;        /* enum event_flag */
    uint32_t owner;        /* what may be a thread's id, as the program sees it */
    uint32_t reach;        /* enum waker_reach */
    uint64_t deadline_ns;  /* a futex wait's timeout is one of these two, if it has any */
    uint64_t timeout_ns;
    bool has_timed_out;

    /* The stack: first as a copy, then as code addresses, and its id and the call's in one segment.
     */
    struct stack_copy copy;
    uint64_t *addresses;
    size_t address_count;
    enum stack_root root;
    uint32_t stack;
    uint32_t call;
    uint32_t segment;
};

struct lookout {
    struct open_files files;
    bool was_refused;
};

enum {
    HAUNT_COUNT = 8
};

/* A thread's last sightings in different places, the latest first. */
struct haunts {
    struct sighting *sightings[HAUNT_COUNT];
};

void haunts_clear(struct haunts *haunts);

/* NULL if it is not blocked, or may not be looked into. */
struct sighting *sighting_take(struct lookout *lookout, struct thread_files *files,
                               struct haunts *haunts);

/* Puts `sighting` in `*place`, and lets go of what was there. Either may be NULL. */
void sighting_assign(struct sighting **place, struct sighting *sighting);

/* Fills in a block's stack, call and flags, by the mappings that the process has now. */
void sighting_describe(struct sighting *sighting, struct ingest *ingest, struct process *process,
                       struct event_record *event);
