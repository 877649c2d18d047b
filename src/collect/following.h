/* The middle of a session: drains the collector, and heeds signals, orders and limits until the
 * recording is to end. session.c starts and finishes it. */
#pragma once

#include "collect/output_file.h"
#include "collect/run_facts.h"
#include "collect/session.h"
#include "collect/surroundings.h"
#include "collect/trimmer.h"
#include "collect/watcher.h"

#define NEVER UINT64_MAX

struct session {
    const struct session_options *options;
    struct signals signals;
    struct launch launch;
    struct attachment attachment;
    struct collector *collector;
    struct output_file file;
    struct recording_writer *writer;
    struct trimmer trimmer;
    struct ingest *ingest;
    struct surroundings surroundings;
    struct watcher watcher;
    int control;
    bool has_order;           /* asking for one that is not there costs a socket */
    int stopper;              /* the connection of an order to stop, or -1 */
    uint64_t resume_after_ns; /* 0 once that is done, or the user has taken over */

    struct run_facts facts;
    char *program;
    char *cache_directory;

    pid_t pid;
    uint64_t interrupted_ns; /* the last Ctrl-C */
    uint64_t hint_ns;        /* when to say how to stop */
    uint64_t give_up_ns;
    int stop_signal;
    bool is_told_to_stop;
};

static inline bool session_attaches(const struct session *session)
{
    return !session->options->command;
}

void session_tell(const struct session *session, const char *format, ...) G_GNUC_PRINTF(2, 3);
struct end_record session_follow_program(struct session *session);
/* Whoever started the program expects it to be over when the command is. */
void session_outlast_program(struct session *session, const GError *failure);
