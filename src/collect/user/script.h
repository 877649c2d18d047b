/* What happened in one window between two polls. It is gathered thread by thread, and told in the
 * order of time. */
#pragma once

#include "collect/user/preload.h"
#include "collect/user/roster.h"

struct slot_note {
    uint32_t next; /* the thread's next sample, plus one */
    uint32_t taken_round;
    uint32_t claimed_rounds; /* in a row */
    uint64_t number;
};

struct script {
    struct roster *roster;
    const struct preload *preload;
    struct window window;
    GPtrArray *threads; /* that have stirred */
    GArray *lines;
    struct slot_note *slots;
    bool is_paused;
    uint64_t run_ns; /* of all threads, in all windows */
};

void script_init(struct script *script, struct roster *roster, const struct preload *preload);
void script_deinit(struct script *script);

/* Has the samples in the mailbox told with their threads' runs, and adds threads that only they
 * show. Call it before the polls, and again `for_ended` threads after them. */
void script_gather_samples(struct script *script, bool for_ended);
/* Its process runs a new program. */
void script_add_exec(struct script *script, struct polled_thread *thread);
/* Takes its `reading`, or that it `has_ended`. At most once in a window. */
void script_add_thread(struct script *script, struct polled_thread *thread);
/* Call once all are added. */
void script_lay_out(struct script *script);

/* Also releases the samples, and removes the threads that ended from the roster. */
void script_tell(struct script *script);
