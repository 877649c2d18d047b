/* A discrete-event simulation of a scheduler. Threads carry out the actions that a shape plans for
 * them, and the machine writes the events: in time order, with at most one thread on a CPU, and
 * with one sample for each SAMPLE_NS that a thread runs. */
#pragma once

#include "synthesize_maker.h"

enum {
    SAMPLE_NS = 1000 * 1000,
    PLAN_LIMIT = 16, /* actions */
};

/* A mutex, or a queue with its condition variable. */
struct object {
    uint64_t word;
    uint32_t call; /* in which threads wait for it */
    GQueue waiters;
    struct thread *holder;
    GQueue senders; /* one for each item in the queue */
};

enum action_kind {
    ACTION_WORK,  /* runs for `duration_ns` */
    ACTION_SPIN,  /* the same, polling `object` */
    ACTION_AWAIT, /* blocks in `call` until an interrupt, after `duration_ns` */
    ACTION_LOCK,  /* these four are on `object` */
    ACTION_UNLOCK,
    ACTION_TAKE,
    ACTION_SEND,
    ACTION_ANSWER, /* sends to the `answers` of the thread whose item it took last */
    ACTION_CREATE, /* starts `child` */
};

struct action {
    enum action_kind kind;
    uint32_t stack;
    uint64_t duration_ns;
    struct object *object;
    struct thread *child;
    uint32_t call;
    uint32_t flags; /* of its samples or its block */
};

struct thread {
    /* For the shape to set. */
    char name[sizeof "fifteen letters"];
    bool is_main;
    /* Called when the thread has nothing left to do. If it plans nothing, the thread exits. */
    void (*make_plan)(void *context, struct thread *thread);
    struct object answers;

    uint32_t id;
    enum thread_state state;
    uint32_t cpu;
    uint64_t running_since_ns;
    uint64_t until_sample_ns;
    struct action work; /* what it runs now, with the time that is left */
    struct thread *client;
    uint32_t action_count;
    uint32_t next_action;
    struct action plan[PLAN_LIMIT];
};

struct machine;

/* Begins the recording, with a CPU for each thread up to CPU_LIMIT. `context` is for `make_plan`.
 */
struct machine *machine_create(struct maker *maker, void *context);
void machine_destroy(struct machine *machine);
struct thread *machine_thread(struct machine *machine, uint32_t index);
/* For a thread that is alive when the recording begins. */
void machine_admit(struct machine *machine, struct thread *thread);
/* Moves on to the next thing that happens. False if nothing is left. */
bool machine_step(struct machine *machine);

void thread_plan(struct thread *thread, struct action action);
void object_deinit(struct object *object);
