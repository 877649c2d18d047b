/* Findings about CPU time that does no work, and about CPUs that the program does not get. */
#include "analysis/explain.h"
#include "analysis/places.h"
#include "base/units.h"
#include "model/stacks.h"

#define NOTABLE_SHARE 0.1
#define MOSTLY 0.5
/* Making a thread takes tens of microseconds, which matters when there is a new one this often. */
#define BRIEF_THREAD_NS (250 * NS_PER_US)
#define THREADS_PER_WORKER 200

enum {
    SITES_SHOWN = 3
};

char *explain_cpus(const struct account *account, double lost_ns)
{
    double cpus = lost_ns / (double)account->elapsed_ns;
    return g_strdup_printf("%s%.*f CPUs",
                           profile_measures(account->profile, MEASURE_SIGHTED_WAITS) ? "~" : "",
                           cpus < 0.995  ? 2
                           : cpus < 99.5 ? 1
                                         : 0,
                           cpus);
}

char *explain_sentence(char *text)
{
    if (!g_str_has_prefix(text, "malloc") && !g_str_has_prefix(text, "stdio"))
        text[0] = g_ascii_toupper(text[0]);
    return text;
}

static void find_sites(struct places *sites, const struct account *account, enum cause cause)
{
    const struct profile *profile = account->profile;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        const struct sample_cost *cost = &account->sample_costs[i];
        if (cost->wasted_ns[cause - CAUSE_SPIN] > 0)
            places_add(sites,
                       (struct visit){
                           stack_lock_site(&profile->code, sample->stack),
                           cost->wasted_ns[cause - CAUSE_SPIN],
                           .thread = profile_usage(profile, sample->usage)->thread->id,
                           .detail = sample->wait ? profile_wait(profile, sample->wait - 1)->object
                                                  : NULL});
    }
    /* Waking a thread takes time in which nothing runs. */
    for (uint32_t i = 0; cause == CAUSE_OVERHEAD && i < account->charges->len; i++) {
        const struct charge *charge = account_charge(account, i);
        if (charge->cause == cause && charge->object)
            places_add(sites, (struct visit){
                                  stack_lock_site(&profile->code, charge->object->example->stack),
                                  charge->lost_ns, .detail = charge->object});
    }
    places_sort(sites);
}

void explain_waste(struct finding *finding, const struct account *account)
{
    struct places sites = {0};
    find_sites(&sites, account, finding->cause);
    const struct place *top = places_at(&sites, 0);
    const struct object *object =
        top && top->detail_weight > MOSTLY * top->weight ? top->detail : NULL;
    finding->frame = top ? top->frame : NULL;
    finding->object = object ? object->label : NULL;
    for (uint32_t i = 0; i < SITES_SHOWN; i++) {
        const struct place *place = places_at(&sites, i);
        if (place && place->weight >= NOTABLE_SHARE * finding->lost_ns)
            finding_add_evidence(finding, finding->cause == CAUSE_OVERHEAD ? "syncs" : "spins",
                                 place->frame, "%.0f%% of that time",
                                 100 * MIN(place->weight / finding->lost_ns, 1));
    }

    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    bool is_named = object && object->data_name && *object->data_name->name;
    g_autofree char *on = is_named ? g_strconcat(" on ", object->phrase, NULL) : g_strdup("");
    if (finding->cause == CAUSE_SPIN) {
        finding->title = g_strdup_printf("Busy waiting%s wastes %s.", on, cpus);
        finding->advice =
            g_strdup("Block on a condition variable or a semaphore, after a short spin at most.");
    } else if (finding->cause == CAUSE_OVERHEAD) {
        finding->title = g_strdup_printf("Synchronising%s and waking threads takes %s.", on, cpus);
        bool makes_threads =
            account->workers.thread_count > THREADS_PER_WORKER * account->workers.count &&
            account->elapsed_ns / account->workers.thread_count < BRIEF_THREAD_NS;
        finding->advice =
            g_strdup(makes_threads
                         ? "It makes a great many short-lived threads: keep a pool of them instead."
                         : "Hand work over in larger pieces, so that threads lock, wait and wake "
                           "less often.");
    } else {
        finding->title =
            g_strdup_printf("Threads spin for others that have no CPU, which wastes %s.", cpus);
        finding->advice =
            g_strdup("Run no more threads than there are free CPUs, or let them sleep while "
                     "they wait: in OpenMP, OMP_WAIT_POLICY=passive.");
    }
    places_deinit(&sites);
}

static bool has_pinned_workers(const struct account *account)
{
    for (uint32_t id = 1; id < account->profile->threads->len; id++) {
        uint32_t allowed_cpus = profile_thread(account->profile, id)->allowed_cpus;
        if (account->workers.members[id].is_worker && allowed_cpus && allowed_cpus < account->cpus)
            return true;
    }
    return false;
}

void explain_machine(struct finding *finding, const struct account *account)
{
    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    const char *advice = NULL;
    if (finding->cause == CAUSE_THROTTLED) {
        finding->title = g_strdup_printf("A control group's quota, %g%% of a CPU, holds back %s.",
                                         account->profile->load.quota_millicpus / 10.0, cpus);
        advice = "Raise the quota: cpu.max, or the container's CPU limit.";
    } else if (account->stolen_ns > MOSTLY * finding->lost_ns) {
        finding->title =
            g_strdup_printf("The hypervisor takes %s from this virtual machine.", cpus);
        advice = "Measure on a quieter host, or on dedicated CPUs.";
    } else if (account->outside_share > MOSTLY || account->profile->load.watched_ns == 0) {
        finding->title =
            g_strdup_printf("Other programs take %s that its threads were ready to use.", cpus);
        advice = "Measure on a quieter machine, or keep the others off these CPUs.";
    } else {
        finding->title = g_strdup_printf(
            "Threads queue for one CPU while another is free, which idles %s.", cpus);
        advice = has_pinned_workers(account)
                     ? "Their affinity keeps them together: pin them apart, or not at all."
                     : "The scheduler is slow to spread them: try pinning each to a CPU.";
    }
    finding->advice = g_strdup(advice);
}
