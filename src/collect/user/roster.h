/* The threads and processes that are polled, and the search for new ones. */
#pragma once

#include "base/units.h"
#include "collect/user/ledger.h"
#include "collect/user/story.h"

/* A thread that runs this long has a sample, unless it has no sampler. */
#define SURELY_SAMPLED_NS (100 * NS_PER_MS)

struct polled_process {
    uint32_t pid;
    uint32_t thread_count;
    uint32_t thinned_round; /* the last in which a thread ended */
    uint32_t listed_round;  /* the last in which its threads were listed */
    uint64_t image;
    uint64_t memory_size;
    uint32_t unload_count;
    uint64_t run_ns;
    bool has_samples;
    bool has_lapsed; /* one of its threads ran for long without any */
    char name[TASK_NAME_SIZE];
};

struct polled_thread {
    struct character character;
    struct polled_process *process;
    struct ledger ledger;
    GList link;
    bool is_resting;
    bool is_introduced;
    uint32_t maker_tid;
    uint32_t cpu;
    uint32_t visited_round;
    uint32_t failed_hunt_count;
    uint64_t unsighted_ns; /* of short waits, since one was last sighted */
    uint64_t stirred_ns;   /* when it last did anything */
    uint64_t polled_ns;
    uint64_t unsampled_ns;     /* that it has run since its last sample */
    struct sighting *sighting; /* of the last wait that a poll found it in */
    struct reading reading;    /* of this round */
    bool has_ended;
    bool blocks_often; /* in the last window */
    uint64_t last_line_ns;
    uint32_t first_slot; /* plus one, of its samples in this round */
    char name[TASK_NAME_SIZE];
};

struct roster {
    struct story *story;
    GHashTable *threads; /* these two by id */
    GHashTable *processes;
    GHashTable *shunned; /* the ids of children that are not to be recorded */
    GQueue active;       /* polled in every round */
    GQueue resting;      /* polled in turn */
    int load_fd;
    uint64_t last_pid;
    uint32_t round;
    uint32_t birth_round; /* the last before which the machine made any thread */
    GPtrArray *unsampled; /* the names of processes that ran without a sample */
};

void roster_init(struct roster *roster, struct story *story);
void roster_deinit(struct roster *roster);
void roster_clear(struct roster *roster);

/* NULL when there is none. */
struct polled_thread *roster_find(const struct roster *roster, uint32_t tid);
/* A new thread is active, and its clocks count from zero. */
struct polled_thread *roster_add(struct roster *roster, uint32_t pid, uint32_t tid,
                                 uint32_t maker_tid);
void roster_remove(struct roster *roster, struct polled_thread *thread);
void roster_set_resting(struct roster *roster, struct polled_thread *thread, bool is_resting);

/* Removes a process, and never adds it as offspring again. */
void roster_shun(struct roster *roster, uint32_t pid);
/* The children that this thread has now are never added as its offspring. */
void roster_shun_children(struct roster *roster, uint32_t tid);
void roster_begin_round(struct roster *roster);
/* Adds the other threads of its process, unless that was done in this round. */
void roster_find_threads(struct roster *roster, const struct polled_thread *maker);
/* Adds the threads and processes that a thread which has run may have made. Its process now has
 * `thread_count`. `was_away` says that it was not polled in the last round. */
void roster_find_offspring(struct roster *roster, const struct polled_thread *thread,
                           uint32_t thread_count, bool was_away);
