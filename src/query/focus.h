/* For the views that look into one function: chooses it, and walks the stacks that pass through it.
 */
#pragma once

#include "query/views.h"

/* Whether a view can show anything of the function of this frame. */
typedef bool focus_test(const struct run *run, const struct frame *frame);

/* The functions that the filter names, hottest first, as sections that the table owns. Without a
 * condition on `function` it takes the hottest that `is_suitable`, which may be NULL, and says so
 * in a note; if there is none, the error says that no function has `need`. */
GPtrArray *focus_choose(const struct run *run, focus_test *is_suitable, const char *need,
                        GError **error);

/* The samples and waits with one stack that the filter keeps. */
struct visit {
    const struct frame *const *frames; /* innermost first */
    uint32_t frame_count;
    uint64_t cpu_ns;
    uint64_t wait_ns;
    uint64_t serial; /* counts visits from 1 */
};

void focus_visit(const struct run *run, void (*on_visit)(void *context, const struct visit *visit),
                 void *context);

/* The cost of a part of a function: a line, an instruction, a caller. */
struct focus_cost {
    uint64_t self_ns;
    uint64_t total_ns;
    uint64_t wait_ns;
    uint64_t last_serial;
};

/* However often a stack passes through the part, it counts once. The first call for a visit must
 * be the one for its innermost frame, which alone can be `is_self`. */
void focus_cost_add(struct focus_cost *cost, const struct visit *visit, bool is_self);
/* Puts the greater total first, then the longer wait. */
int focus_compare_totals(const struct focus_cost *first, const struct focus_cost *second);
/* Adds a row to `section` that has this cost. */
uint32_t focus_add_row(const struct run *run, const struct section *section,
                       const struct focus_cost *cost);
