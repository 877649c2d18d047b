/* What happened in one window between two polls. It is gathered thread by thread, and told in the
 * order of time. */
#pragma once

#include "collect/user/preload.h"
#include "collect/user/roster.h"

struct script {
    struct roster *roster;
    const struct preload *preload;
    struct window window;
    GPtrArray *threads; /* that have stirred */
    GArray *lines;
    uint32_t *next_slots; /* by slot: the thread's next sample, plus one */
    bool is_paused;
    uint64_t run_ns; /* of all threads, in all windows */
};

void script_init(struct script *script, struct roster *roster, const struct preload *preload);
void script_deinit(struct script *script);

/* Has the sample in that slot told with the thread's next run. */
void script_add_sample(struct script *script, struct polled_thread *thread, uint32_t slot);
/* Its process runs a new program. */
void script_add_exec(struct script *script, struct polled_thread *thread);
/* Takes its `reading`, or that it `has_ended`. At most once in a window. */
void script_add_thread(struct script *script, struct polled_thread *thread);
/* Call once all are added. */
void script_lay_out(struct script *script);

/* Also releases the samples, and removes the threads that ended from the roster. */
void script_tell(struct script *script);
