/* Turns what a collector sees into a recording. The collector reports things in time order, through
 * this header, tasks.h and stacks.h, all on one thread and with CLOCK_MONOTONIC times. Memory is
 * bounded by the live threads and by two segments' dictionaries. */
#pragma once

#include "ingest/dictionary.h"
#include "ingest/heat.h"
#include "ingest/peeks.h"

struct ingest_options {
    struct run_record run; /* but for its start times; its strings must outlive the ingest */
    struct naming_options naming;
    size_t segment_entry_limit; /* 0 for the default */
    uint64_t segment_length_ns; /* for a recording whose old segments are dropped; else 0 */
    bool starts_paused;
    const struct heap_losses *heap_losses; /* set by a collector that reports allocations */
};

enum {
    RECENT_THREAD_COUNT = 1024
};

struct ingest {
    struct ingest_options options;
    struct recording_batch *batch;
    struct naming *naming;
    struct modules modules;
    struct dictionary dictionary;

    GHashTable *threads;           /* by the collector's key */
    GHashTable *threads_by_tid;    /* by the id that the user sees */
    GHashTable *threads_by_own_id; /* those in another PID namespace */
    GHashTable *processes;         /* by the collector's key */
    GHashTable *processes_by_pid;  /* by the id that the user sees */
    /* By key, modulo the size. Each event looks up two threads, which took a fifth of its time. */
    struct thread *recent_threads[RECENT_THREAD_COUNT];
    uint32_t thread_count;
    uint32_t process_count;
    struct pair_map lock_owners; /* belongs to standing_waits.c */
    GHashTable *cpus_in_gap;
    struct allocations *allocations; /* NULL unless they are reported */

    bool is_about_to_start; /* the first exec is under way */
    bool started;
    uint64_t start_ns;
    uint64_t now_ns;      /* of the latest event; later ones are never put before it */
    uint64_t last_gap_ns; /* when a gap last began or ended */
    uint64_t sample_count;
    uint64_t flushed_ns;
    uint64_t segment_ns; /* these two are on the recording's clock */
    uint64_t written_ns;

    bool is_paused;
    bool is_warming_up;    /* a pause before the start, which is not written */
    uint64_t paused_at_ns; /* on the recording's clock */
    uint64_t paused_ns;    /* in all, as far as that is written */

    /* These belong to accesses.c. */
    uint64_t access_name_count;
    struct steady_words steady_words;
    struct heat heat;
};

struct ingest *ingest_create(struct recording_writer *writer, const struct ingest_options *options);
void ingest_destroy(struct ingest *ingest);

/* Nothing before this is recorded. */
void ingest_start(struct ingest *ingest, uint64_t time_ns);
/* Moves the clock on, and returns the time that the event gets. */
static inline uint64_t ingest_advance(struct ingest *ingest, uint64_t time_ns)
{
    ingest->now_ns = MAX(ingest->now_ns, time_ns);
    return ingest->now_ns;
}
/* The current time on the recording's clock. */
static inline uint64_t ingest_time(const struct ingest *ingest)
{
    return ingest->is_paused ? ingest->paused_at_ns
                             : ingest->now_ns - ingest->start_ns - ingest->paused_ns;
}
/* Adds `event` at the current time. */
void ingest_add_event(struct ingest *ingest, struct event_record *event);
void ingest_add_gap(struct ingest *ingest, enum event_kind kind, uint64_t time_ns, uint32_t cpu,
                    uint64_t lost_count);
void ingest_add_note(struct ingest *ingest, const char *text);
void ingest_add_mark(struct ingest *ingest, const char *name);

/* Says that everything up to `time_ns` has been reported, and writes it out if that is due. Returns
 * true when a dictionary began anew: the collector must then send each stack again before the next.
 */
bool ingest_settle(struct ingest *ingest, uint64_t time_ns);
/* Writes out all that has been reported. Its names follow: see naming_wait. */
void ingest_flush(struct ingest *ingest);
/* Waits for the names, and ends the recording at the current time. */
void ingest_end(struct ingest *ingest, struct end_record end);
