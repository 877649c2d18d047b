#include "analysis/wait_list.h"

struct lister {
    wait_visitor *visit;
    void *context;
    uint64_t now_ns;
    uint64_t *since_ns; /* by thread id */
};

static void list_block(void *context, const struct step *steps, uint32_t count)
{
    struct lister *lister = context;
    for (const struct step *step = steps; step < steps + count; step++) {
        lister->now_ns += step->delay_ns;
        if (step->kind == STEP_WAITED)
            lister->visit(lister->context, step->detail, step->other,
                          lister->now_ns - lister->since_ns[step->thread]);
        if (step->kind < STEP_SAMPLE)
            lister->since_ns[step->thread] = lister->now_ns;
    }
}

bool wait_list_visit(const struct profile *profile, wait_visitor *visit, void *context,
                     GError **error)
{
    g_autofree uint64_t *since_ns = g_new0(uint64_t, profile->threads->len);
    return steps_visit(&profile->steps, FORWARDS, list_block,
                       &(struct lister){visit, context, 0, since_ns}, error);
}
