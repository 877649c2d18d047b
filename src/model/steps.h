/* Every change of a thread's state, in time order, for the analyses that sums cannot serve.
 *
 * A step says what has just ended, so that read from the end it says what a thread is doing, for
 * whom it waits and who will wake it. Steps beyond the first megabyte go to a temporary file,
 * so memory does not grow with their number. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum step_kind {
    STEP_UNKNOWN, /* these four are the ends of an enum thread_state */
    STEP_RAN,     /* `detail` is the CPU */
    STEP_READY,   /* `detail` is the wait before it plus one, or 0; `other` an enum ready_trait */
    STEP_WAITED,  /* `detail` is the wait, and `other` the thread that ended it, or 0 */
    STEP_BEGAN,   /* the thread's life, made by `other` if that is known */
    STEP_SAMPLE,  /* `detail` is the sample, and `other` its weight in nanoseconds */
    STEP_ACCESS,  /* `detail` is its sum, and `other` a union sighting_step */
    STEP_NONE,    /* only time has passed */
};

enum ready_trait {
    READY_UNTIL_IDLE_CPU = 1 << 0, /* that is what it got in the end */
    READY_UNTIL_OUTSIDER_LEFT = 1 << 1,
    READY_AFTER_PREEMPTION = 1 << 2,
    READY_FOR_LONG = 1 << 3, /* for longer than it takes to wake a CPU */
};

/* A sample that shows a thread on a hot cache line. */
union sighting_step {
    struct {
        uint16_t gap; /* in its own samples, since the last one that did */
        uint16_t cpu;
    };
    uint32_t other;
};

struct step {
    uint32_t delay_ns; /* since the step before */
    uint32_t thread : 28;
    uint32_t kind : 4; /* enum step_kind */
    uint32_t detail;
    uint32_t other;
};

enum {
    STEPS_PER_BLOCK = 1 << 16 /* a megabyte, which stays in the cache */
};

struct steps {
    uint64_t begin_ns; /* of the first step's delay */
    uint64_t end_ns;
    struct step *block; /* the last, which is not in the file */
    uint32_t count;     /* in that block */
    uint64_t spilled_blocks;
    int fd;
    GError *failure; /* after which the steps are incomplete */
};

void steps_init(struct steps *steps, uint64_t begin_ns);
void steps_deinit(struct steps *steps);
void steps_spill(struct steps *steps);

static inline void steps_put(struct steps *steps, struct step step)
{
    if (G_UNLIKELY(steps->count == STEPS_PER_BLOCK))
        steps_spill(steps);
    steps->block[steps->count++] = step;
}

/* A time before the last step's counts as that. */
static inline void steps_add(struct steps *steps, uint64_t time_ns, struct step step)
{
    uint64_t delay_ns = MAX(time_ns, steps->end_ns) - steps->end_ns;
    steps->end_ns += delay_ns;
    for (; G_UNLIKELY(delay_ns > UINT32_MAX); delay_ns -= UINT32_MAX)
        steps_put(steps, (struct step){.delay_ns = UINT32_MAX, .kind = STEP_NONE});
    step.delay_ns = (uint32_t)delay_ns;
    steps_put(steps, step);
}

enum direction {
    FORWARDS,
    BACKWARDS,
};

typedef void block_visitor(void *context, const struct step *steps, uint32_t count);

/* Visits the blocks in that order; the steps inside each are always in time order. */
bool steps_visit(const struct steps *steps, enum direction direction, block_visitor *visit,
                 void *context, GError **error);
