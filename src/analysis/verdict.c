#include "analysis/verdict.h"

#include "analysis/deadlock.h"
#include "analysis/explain.h"
#include "analysis/prediction.h"
#include "base/units.h"

/* Of the core time that is not `unused`. */
#define FINDING_SHARE 0.1
/* A shorter run is mostly the start of a process, and has too few samples to name any code. */
#define SHORTEST_RUN_NS (20 * NS_PER_MS)
/* If no one thread is behind this much of the serial or uneven work, it is told as a whole. */
#define OWN_FINDING_SHARE 0.5

/* The charges that one fix would end: those of one family of objects, or of one team. */
struct complaint {
    const void *subject;
    double lost_ns;
};

static const void *subject_of(const struct charge *charge)
{
    return charge->object ? (const void *)charge->object->family : charge->team;
}

static int compare_complaints(const void *first_pointer, const void *second_pointer)
{
    const struct complaint *first = first_pointer;
    const struct complaint *second = second_pointer;
    return (first->lost_ns < second->lost_ns) - (first->lost_ns > second->lost_ns);
}

static GArray *gather_complaints(const struct account *account, enum cause cause)
{
    GArray *complaints = g_array_new(false, true, sizeof(struct complaint));
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        if (charge->cause != cause)
            continue;
        uint32_t number = pair_map_number(&numbers, (uintptr_t)subject_of(charge), 0);
        g_array_set_size(complaints, numbers.count);
        g_array_index(complaints, struct complaint, number - 1).subject = subject_of(charge);
        g_array_index(complaints, struct complaint, number - 1).lost_ns += charge->lost_ns;
    }
    pair_map_deinit(&numbers);
    g_array_sort(complaints, compare_complaints);
    return complaints;
}

static struct finding *judge_objects(struct predictor *predictor, enum cause cause,
                                     struct complaint complaint)
{
    const struct account *account = predictor->account;
    g_autofree bool *is_member = g_new0(bool, account->profile->objects->len + 1);
    for (uint32_t i = 0; i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        if (charge->cause == cause && subject_of(charge) == complaint.subject)
            is_member[charge->object->id] = true;
    }
    struct finding *finding = finding_create(cause, complaint.lost_ns);
    explain_objects(finding, account, is_member);
    finding->speedup = predict_without_objects(predictor, cause, is_member);
    return finding;
}

static struct finding *judge_the_rest(const struct account *account, enum cause cause,
                                      struct complaint complaint)
{
    struct finding *finding = finding_create(cause, complaint.lost_ns);
    if (cause == CAUSE_SERIAL || cause == CAUSE_IMBALANCE)
        explain_work(finding, account, complaint.subject);
    else if (cause == CAUSE_PREEMPTED || cause == CAUSE_THROTTLED)
        explain_machine(finding, account);
    else
        explain_waste(finding, account);
    finding->speedup = predict_without_cause(account, cause, complaint.lost_ns);
    return finding;
}

/* The stalls that one fix would end. */
struct stall_complaint {
    struct complaint complaint; /* of its costliest spot */
    double critical_ns;
    double most_ns; /* of any one spot */
};

static GArray *gather_stalls(const struct account *account, enum cause cause)
{
    const struct profile *profile = account->profile;
    GArray *complaints = g_array_new(false, true, sizeof(struct stall_complaint));
    g_autofree double *spot_ns = g_new0(double, profile->accesses.spots->len);
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < profile->accesses.sums->len; i++) {
        const struct stall_cost *cost = &account->stall_costs[i];
        if (cost->lost_ns <= 0 || account->spot_verdicts[cost->spot->id].cause != cause)
            continue;
        uint32_t number = pair_map_number(&numbers, (uintptr_t)cost->spot->family, 0);
        g_array_set_size(complaints, numbers.count);
        struct stall_complaint *sum =
            &g_array_index(complaints, struct stall_complaint, number - 1);
        uint32_t sample = accesses_sum(&profile->accesses, i)->sample - 1;
        sum->complaint.lost_ns += cost->lost_ns;
        sum->critical_ns += cost->lost_ns * account->sample_costs[sample].critical_ns /
                            (double)MAX(profile_sample(profile, sample)->cpu_ns, 1);
        if ((spot_ns[cost->spot->id] += cost->lost_ns) > sum->most_ns) {
            sum->most_ns = spot_ns[cost->spot->id];
            sum->complaint.subject = cost->spot;
        }
    }
    pair_map_deinit(&numbers);
    g_array_sort(complaints, compare_complaints);
    return complaints;
}

static void judge_stalls(const struct account *account, enum cause cause, double least_ns,
                         GPtrArray *findings)
{
    g_autoptr(GArray) complaints = gather_stalls(account, cause);
    const struct stall_complaint *parts = (const struct stall_complaint *)complaints->data;
    for (uint32_t i = 0; i < complaints->len && (i == 0 || parts[i].complaint.lost_ns >= least_ns);
         i++) {
        struct finding *finding = finding_create(cause, parts[i].complaint.lost_ns);
        explain_memory(finding, account, parts[i].complaint.subject);
        finding->speedup = predict_without_stalls(account, finding->lost_ns, parts[i].critical_ns);
        g_ptr_array_add(findings, finding);
    }
}

static void judge_cause(struct predictor *predictor, enum cause cause, GPtrArray *findings)
{
    const struct account *account = predictor->account;
    double least_ns = FINDING_SHARE * account_usable_ns(account);
    struct complaint whole = {NULL, account->core_ns[cause]};
    if (!cause_infos[cause].assumption || whole.lost_ns < least_ns)
        return;
    if (cause_is_stall(cause)) {
        judge_stalls(account, cause, least_ns, findings);
        return;
    }
    g_autoptr(GArray) complaints = gather_complaints(account, cause);
    const struct complaint *parts = (const struct complaint *)complaints->data;
    bool is_of_objects = cause == CAUSE_LOCK || cause == CAUSE_IO || cause == CAUSE_SLEEP;
    bool is_of_teams =
        cause == CAUSE_SERIAL && parts[0].lost_ns >= OWN_FINDING_SHARE * whole.lost_ns;
    if (!is_of_objects && !is_of_teams) {
        g_ptr_array_add(findings, judge_the_rest(account, cause, whole));
        return;
    }
    for (uint32_t i = 0; i < complaints->len && (i == 0 || parts[i].lost_ns >= least_ns); i++)
        g_ptr_array_add(findings, is_of_objects ? judge_objects(predictor, cause, parts[i])
                                                : judge_the_rest(account, cause, parts[i]));
}

static int compare_findings(const void *first_pointer, const void *second_pointer)
{
    const struct finding *first = *(const struct finding *const *)first_pointer;
    const struct finding *second = *(const struct finding *const *)second_pointer;
    if (first->speedup != second->speedup)
        return first->speedup > second->speedup ? -1 : 1;
    return (first->lost_ns < second->lost_ns) - (first->lost_ns > second->lost_ns);
}

static void destroy_finding(void *finding)
{
    finding_destroy(finding);
}

GPtrArray *verdict_find(const struct account *account)
{
    GPtrArray *findings = g_ptr_array_new_with_free_func(destroy_finding);
    deadlock_find(account, findings);
    /* Beside a deadlock, the rest of the time says only what the other threads did meanwhile. */
    bool is_judged = findings->len == 0 && account->elapsed_ns >= SHORTEST_RUN_NS;
    struct predictor predictor = {account};
    for (enum cause cause = 0; is_judged && cause < CAUSE_LIMIT; cause++)
        judge_cause(&predictor, cause, findings);
    g_ptr_array_sort(findings, compare_findings);
    return findings;
}
