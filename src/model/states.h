/* The thread state machine: turns scheduler events into intervals.
 *
 * A thread's intervals come in order, touch, and cover its life exactly. Its running intervals add
 * up to its CPU clock. Time that the events do not explain is THREAD_UNKNOWN, never a guess. The
 * ids of stacks and calls pass through unread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "recording/records.h"

/* Why a thread was blocked and what ended it. Each id is 0 when unknown. */
struct wait_cause {
    uint32_t stack;
    uint32_t kernel_stack;
    uint32_t call;
    uint32_t waker;
    uint32_t waker_stack;
    uint32_t owner;
    int32_t further_waits;
    uint32_t flags;  /* enum event_flag, of the block and the wake */
    bool open_ended; /* it began before the recording or outlasted it */
};

struct interval {
    uint64_t begin_ns;
    uint64_t end_ns; /* only a wait can be empty: its wake came before its block */
    uint32_t thread;
    uint32_t cpu; /* that the thread had last or, when it is ready, got next */
    enum thread_state state;
    bool is_late; /* ready time that on_arrival has already announced the end of */
    const struct wait_cause *cause; /* of a blocked thread; lives until the callback returns */
};

/* Together these come in time order, but for late intervals. */
struct state_listener {
    void (*on_interval)(void *context, const struct interval *interval);
    void (*on_birth)(void *context, uint32_t thread, uint64_t time_ns);
    /* `thread` gets a CPU by `event`, having been ready since `ready_ns`. */
    void (*on_arrival)(void *context, uint32_t thread, uint64_t ready_ns, bool was_preempted,
                       const struct event_record *event);
    void *context;
};

/* `measures` is a set of enum measure. */
struct states *states_create(uint32_t measures, struct state_listener listener);
void states_destroy(struct states *states);

/* Takes the state that a thread has as a segment starts, unless its events have told it. */
void states_declare(struct states *states, const struct thread_record *thread, uint64_t time_ns);
void states_apply(struct states *states, const struct event_record *event);
/* Whether any CPU's events are being lost. */
bool states_in_gap(const struct states *states);
bool states_any_alive(const struct states *states);
/* Of the threads that it has heard of, at most. */
uint32_t states_count(const struct states *states);
/* All that it knows outside a gap. Free it with g_array_unref. */
GArray *states_save(const struct states *states);
void states_restore(struct states *states, const GArray *saved);
/* Ends the life of every thread that is left. */
void states_finish(struct states *states, uint64_t time_ns);
