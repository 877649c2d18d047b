/* Findings about work that too few threads do: serial code and uneven shares. */
#include "analysis/explain.h"
#include "analysis/places.h"
#include "model/names.h"
#include "model/stacks.h"

/* A function with this much of the loss under it stands for all of it. */
#define DOMINANT_SHARE 0.7
/* One that has this much less of its time in the loss than a caller is a helper that others use
 * too. */
#define HELPER_MARGIN 0.1
#define NOTABLE_SHARE 0.15

enum {
    PARTS_SHOWN = 3
};

/* What the samples say of one function. */
struct involvement {
    double lost_ns;
    double culpable_ns; /* its CPU time during which others lost theirs */
    double cpu_ns;
    uint32_t last_sample; /* plus one, so that recursion counts once */
};

struct inquiry {
    const struct account *account;
    const struct team *team;
    bool is_imbalance;
    GPtrArray *frames;
    struct involvement *functions;
    double lost_ns;
};

static double loss_of(const struct inquiry *inquiry, uint32_t index)
{
    const struct account *account = inquiry->account;
    uint32_t thread =
        profile_usage(account->profile, profile_sample(account->profile, index)->usage)->thread->id;
    bool is_ours = !inquiry->team || account->workers.members[thread].team == inquiry->team->id;
    return is_ours ? account->sample_costs[index].lost_ns[inquiry->is_imbalance] : 0;
}

static void weigh_functions(struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->account->profile;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        double lost_ns = loss_of(inquiry, i);
        inquiry->lost_ns += lost_ns;
        stack_expand(&profile->code, sample->stack, STACK_NONE, inquiry->frames);
        for (uint32_t depth = 0; depth < inquiry->frames->len; depth++) {
            const struct frame *frame = inquiry->frames->pdata[depth];
            struct involvement *involvement = &inquiry->functions[frame->function->id];
            if (involvement->last_sample == i + 1)
                continue;
            involvement->last_sample = i + 1;
            involvement->lost_ns += lost_ns;
            involvement->culpable_ns += MIN(lost_ns, (double)sample->cpu_ns);
            involvement->cpu_ns += (double)sample->cpu_ns;
        }
    }
}

static bool is_dominant(const struct inquiry *inquiry, const struct function *function)
{
    return function->origin == ORIGIN_USER &&
           inquiry->functions[function->id].lost_ns >= DOMINANT_SHARE * inquiry->lost_ns;
}

static double guilt_of(const struct inquiry *inquiry, const struct function *function)
{
    const struct involvement *involvement = &inquiry->functions[function->id];
    return involvement->culpable_ns / MAX(involvement->cpu_ns, 1);
}

/* The stack that has the most dominant functions and, among those, the most loss. */
static uint32_t find_typical_stack(const struct inquiry *inquiry)
{
    const struct profile *profile = inquiry->account->profile;
    uint32_t best = STACK_NONE;
    double best_score = 0;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        double lost_ns = loss_of(inquiry, i);
        if (lost_ns <= 0)
            continue;
        stack_expand(&profile->code, profile_sample(profile, i)->stack, STACK_NONE,
                     inquiry->frames);
        double score = lost_ns / inquiry->lost_ns;
        for (uint32_t depth = 0; depth < inquiry->frames->len; depth++)
            score += is_dominant(inquiry,
                                 ((const struct frame *)inquiry->frames->pdata[depth])->function);
        best = score > best_score ? profile_sample(profile, i)->stack : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

/* The innermost function that has most of the loss and is no general helper. A name is worth more
 * than depth, unless it is only that of a main function. */
static const struct function *find_culprit(const struct inquiry *inquiry, uint32_t stack)
{
    stack_expand(&inquiry->account->profile->code, stack, STACK_NONE, inquiry->frames);
    const struct function *culprit = NULL;
    double most_guilt = 0;
    for (uint32_t depth = inquiry->frames->len; depth-- > 0;) {
        const struct function *function =
            ((const struct frame *)inquiry->frames->pdata[depth])->function;
        if (!is_dominant(inquiry, function))
            continue;
        most_guilt = MAX(most_guilt, guilt_of(inquiry, function));
        if (guilt_of(inquiry, function) >= most_guilt - HELPER_MARGIN &&
            (function->has_symbol || !culprit || !culprit->has_symbol))
            culprit = function;
    }
    return culprit;
}

/* Adds each sample under the culprit to its line there, and to what that calls. */
static void find_parts(const struct inquiry *inquiry, const struct function *culprit,
                       struct places *lines, struct places *callees)
{
    const struct profile *profile = inquiry->account->profile;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        double lost_ns = loss_of(inquiry, i);
        if (lost_ns <= 0)
            continue;
        const struct sample *sample = profile_sample(profile, i);
        stack_expand(&profile->code, sample->stack, STACK_NONE, inquiry->frames);
        const struct frame **frames = (const struct frame **)inquiry->frames->pdata;
        uint32_t depth = 0;
        while (depth < inquiry->frames->len && frames[depth]->function != culprit)
            depth++;
        if (depth < inquiry->frames->len)
            places_add(lines, (struct visit){frames[depth], lost_ns, .stack = sample->stack});
        if (!culprit)
            places_add(callees,
                       (struct visit){stack_user_frame(&profile->code, sample->stack), lost_ns});
        else if (depth > 0 && depth < inquiry->frames->len)
            places_add(callees, (struct visit){frames[depth - 1], lost_ns});
    }
    places_sort(lines);
    places_sort(callees);
}

static void add_parts(struct finding *finding, const struct inquiry *inquiry,
                      const struct function *culprit)
{
    struct places lines = {0};
    struct places callees = {0};
    find_parts(inquiry, culprit, &lines, &callees);
    const struct place *top = places_at(&lines, 0);
    if (top) {
        finding->frame = top->frame;
        g_autofree char *callers =
            places_callers(&inquiry->account->profile->code, top->stack, top->frame);
        finding_add_evidence(finding, "runs", top->frame, "%.0f%% of that time",
                             100 * top->weight / inquiry->lost_ns);
        if (*callers)
            finding_add_evidence(finding, "from", NULL, "%s", callers);
    }
    for (uint32_t i = 0; i < PARTS_SHOWN; i++) {
        const struct place *part = places_at(&callees, i);
        if (part && part->frame && part->weight >= NOTABLE_SHARE * inquiry->lost_ns &&
            (part->frame->function->has_symbol || !top))
            finding_add_evidence(finding, top ? "calls" : "runs", part->frame,
                                 "%.0f%% of that time", 100 * part->weight / inquiry->lost_ns);
    }
    places_deinit(&lines);
    places_deinit(&callees);
}

static char *name_culprit(const struct finding *finding, const struct inquiry *inquiry)
{
    const struct frame *frame = finding->frame;
    const struct profile *profile = inquiry->account->profile;
    g_autofree char *process = NULL;
    if (profile->process_count > 1 && inquiry->team)
        process = g_strdup_printf(" in %s", inquiry->team->pool->name);
    if (!frame)
        return inquiry->team ? g_strdup_printf("thread %s", inquiry->team->pool->label)
                             : g_strdup("one thread");
    if (frame->line)
        return g_strdup_printf("`%s` (%s:%u)%s", frame->function->plain, name_of_file(frame->file),
                               frame->line, process ?: "");
    return g_strdup_printf("`%s`%s", frame->function->plain, process ?: "");
}

void explain_work(struct finding *finding, const struct account *account, const struct team *team)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autofree struct involvement *functions =
        g_new0(struct involvement, account->profile->code.functions->len);
    struct inquiry inquiry = {account, team, finding->cause == CAUSE_IMBALANCE, frames, functions};
    weigh_functions(&inquiry);
    if (inquiry.lost_ns > 0)
        add_parts(finding, &inquiry, find_culprit(&inquiry, find_typical_stack(&inquiry)));

    g_autofree char *culprit = name_culprit(finding, &inquiry);
    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    if (inquiry.is_imbalance) {
        finding->title = g_strdup_printf(
            "Uneven shares of %s idle %s: some threads work while their peers wait.", culprit,
            cpus);
        finding->advice =
            g_strdup("Cut the work into smaller pieces and hand them out as threads come free.");
    } else {
        finding->title =
            explain_sentence(g_strdup_printf("%s runs alone, which idles %s.", culprit, cpus));
        finding->advice = g_strdup(
            "Spread that work over the threads, overlap it with theirs, or make it cheaper.");
    }
}
