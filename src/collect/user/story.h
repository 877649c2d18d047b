/* Tells ingest what threads did, from less than the kernel collector knows.
 *
 * A wait that was not sighted is taken to be like the thread's last sighted one of about that
 * length. No waker is ever seen, so one is presumed from who was running, and marked as such. */
#pragma once

#include "collect/user/sighting.h"

enum {
    WAIT_LENGTH_COUNT = 4,
    DEPARTURE_COUNT = 4,
};

/* The start of a follower's own record of a thread. */
struct character {
    struct thread_files files;
    struct haunts haunts;
    struct sighting *examples[WAIT_LENGTH_COUNT];
    struct sighting *wait; /* the present one, if anything is known of it */
    bool is_wait_sighted;
    uint64_t blocked_ns;
    GList running_link;
};

struct move {
    uint64_t time_ns;
    struct character *character;
    uint32_t kind; /* enum event_kind: run, preempt, block, wake or exit */
    uint32_t cpu;
    /* Of a block: */
    struct sighting *sighting; /* NULL if it was not sighted */
    uint64_t length_ns;        /* 0 if that is not known */
    int32_t further_waits;     /* that it stands for too */
};

struct departure {
    uint32_t thread; /* the recording's id */
    uint32_t pid;
    uint64_t time_ns;
};

struct story {
    struct ingest *ingest;
    struct lookout lookout;
    uint64_t blur_ns;        /* how far the time of a move may be off */
    uint64_t unexplained_ns; /* the lengths of the waits that were told without a cause */
    GQueue running;          /* the latest to arrive first */
    struct departure departures[DEPARTURE_COUNT]; /* of different threads, the latest first */
};

void story_deinit(struct story *story);

void character_init(struct character *character, uint32_t pid, uint32_t tid);
void character_deinit(struct character *character, struct story *story);
/* NULL before it is introduced, and after its end. */
struct thread *character_thread(const struct character *character, const struct story *story);
/* NULL if it is not blocked, or may not be looked into. */
struct sighting *character_sight(struct character *character, struct lookout *lookout);
/* Keeps a sighting as the example for the thread's waits of that length. */
void character_learn(struct character *character, struct sighting *sighting, uint64_t length_ns);
/* For when it runs a new program. */
void character_forget(struct character *character);

/* `maker_tid` is 0 for a thread that is only now noticed. `name` may be NULL. */
void story_introduce(struct story *story, struct character *character, uint32_t maker_tid,
                     const char *name, uint64_t time_ns);
/* A thread that is blocked is woken before it runs. */
void story_tell(struct story *story, const struct move *move);
/* Looks again which CPUs it may run on. */
void story_check_affinity(const struct story *story, const struct character *character);
