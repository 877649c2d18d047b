/* Findings about things that threads wait for: locks, I/O and sleeps. */
#include "analysis/explain.h"
#include "analysis/hold_site.h"
#include "analysis/places.h"
#include "base/text.h"
#include "model/names.h"
#include "model/stacks.h"

enum {
    SITES_SHOWN = 3,
    HOLDERS_SHOWN = 2,
};

/* A place with less of the weight than this is left out. */
#define NOTABLE_SHARE 0.1
#define MOSTLY 0.5

static const char *const lock_advice[WAIT_KIND_LIMIT] = {
    [WAIT_ALLOCATOR] =
        "Allocate less often, reuse memory, or preload an allocator with a cache for "
        "each thread, such as jemalloc.",
    [WAIT_STDIO] =
        "Let each thread gather its output and write it in large pieces, or give each its "
        "own stream.",
    [WAIT_LOADER] = "Call dlopen, dlsym and dl_iterate_phdr once and keep the result. Throwing "
                    "exceptions can take this lock too.",
    [WAIT_KERNEL_LOCK] = "Make fewer of these calls, or make them on separate files or memory. For "
                         "the mmap lock, reuse memory instead of mapping and unmapping it.",
    [WAIT_FILE_LOCK] = "Hold it for less time, or lock separate files or ranges.",
    [WAIT_RWLOCK] = "Write less often or for less time, or split the data under several locks.",
};

static bool is_notable(const struct places *places, uint32_t index)
{
    const struct place *place = places_at(places, index);
    return place && (index == 0 || place->weight >= NOTABLE_SHARE * places->weight);
}

/* Returns how much of their cost was CPU time, not waiting. */
static double find_sites(struct places *sites, const struct account *account, const bool *is_member)
{
    const struct profile *profile = account->profile;
    double handling_ns = 0;
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (!is_member[wait->object->id])
            continue;
        double lost_ns = account->wait_costs[i].lost_ns;
        handling_ns += wait->sample ? lost_ns : 0;
        places_add(sites,
                   (struct visit){stack_lock_site(&profile->code, wait->stack), lost_ns,
                                  wait->count, profile_usage(profile, wait->usage)->thread->id,
                                  wait->stack, wait->object});
    }
    places_sort(sites);
    return handling_ns;
}

static void add_sites(struct finding *finding, const struct places *sites, const char *role)
{
    for (uint32_t i = 0; i < SITES_SHOWN && is_notable(sites, i); i++) {
        const struct place *place = places_at(sites, i);
        g_autofree char *waits = text_counted(place->count, "wait", NULL);
        g_autofree char *threads = text_counted(place->thread_count, "thread", NULL);
        finding_add_evidence(finding, role, place->frame, "%s%s%s", place->count ? waits : "",
                             place->count ? ", " : "", threads);
    }
}

/* Returns the share of the time in which the holder had no CPU. */
static double add_holders(struct finding *finding, const struct account *account,
                          const bool *is_member)
{
    struct places holders = {0};
    double preempted_ns = 0;
    for (uint32_t i = 0; i < account->holds->len; i++) {
        const struct hold *hold = &g_array_index(account->holds, struct hold, i);
        const struct function *inside = NULL;
        if (!is_member[hold->lock->id])
            continue;
        const struct frame *frame = hold_frame(&account->profile->code, hold, &inside);
        places_add(&holders, (struct visit){frame, hold->held_ns, .detail = inside});
        preempted_ns += hold->stack == STACK_NONE ? hold->held_ns : 0;
    }
    places_sort(&holders);
    for (uint32_t i = 0; i < HOLDERS_SHOWN && holders.weight > 0 && is_notable(&holders, i); i++) {
        const struct place *place = places_at(&holders, i);
        const struct function *inside =
            place->detail_weight > MOSTLY * place->weight ? place->detail : NULL;
        finding_add_evidence(finding, "holds", place->frame, "%.0f%% of the time%s%s",
                             100 * place->weight / holders.weight,
                             inside         ? ", inside "
                             : place->frame ? ""
                                            : ", without a CPU",
                             inside ? name_in_class(inside->plain) : "");
    }
    double share = holders.weight > 0 ? preempted_ns / holders.weight : 0;
    places_deinit(&holders);
    return share;
}

static uint32_t count_members(const struct account *account, const bool *is_member)
{
    uint32_t count = 0;
    for (uint32_t id = 1; id <= account->profile->objects->len; id++)
        count += is_member[id];
    return count;
}

static void explain_lock(struct finding *finding, const struct account *account,
                         const bool *is_member, const struct places *sites, const char *subject,
                         double handling_share)
{
    const struct object *object = places_at(sites, 0)->detail;
    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    bool burns = handling_share > MOSTLY;
    finding->title =
        explain_sentence(g_strdup_printf("%s %s %s%s.", subject, burns ? "wastes" : "idles", cpus,
                                         !burns                 ? ""
                                         : object->is_spin_lock ? " on spinning"
                                                                : " on locking and unlocking"));
    add_sites(finding, sites, object->is_spin_lock ? "spins" : "waits");
    double preempted_share = add_holders(finding, account, is_member);
    const char *advice =
        burns && !object->is_spin_lock
            ? "Take it less often: batch the work, keep data for each thread, or split it "
              "under several locks."
            : "Do less while holding it, or split the data under several locks.";
    finding->advice = g_strconcat(
        lock_advice[object->kind] ?: advice,
        preempted_share > MOSTLY ? " Its holder often has no CPU, so try fewer threads too." : "",
        NULL);
    /* The lines that a busy lock guards move between CPUs with it, which a fix also ends. */
    finding->speedup_is_floor = handling_share > NOTABLE_SHARE;
}

static void add_callers(struct finding *finding, const struct account *account,
                        const struct place *place)
{
    g_autofree char *callers = places_callers(&account->profile->code, place->stack, place->frame);
    if (*callers)
        finding_add_evidence(finding, "from", NULL, "%s", callers);
}

static void explain_io(struct finding *finding, const struct account *account,
                       const struct object *object, const char *subject)
{
    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    const char *call = profile_call(account->profile, object->example->call)->name;
    bool syncs = linux_call_syncs(call);
    if (wait_is_on_file(account->profile, object->example))
        finding->title = g_strdup_printf("Waiting in %s for %s idles %s.", call, subject, cpus);
    else
        finding->title = g_strdup_printf("Waiting for I/O (%s) idles %s.", subject, cpus);
    finding->advice =
        g_strdup(syncs ? "Sync less often: let many writes share one, or sync in the background."
                 : object->kind == WAIT_PAGE_FAULT
                     ? "The pages come from disk: read them ahead with madvise, or use less memory."
                     : "Move more in each call, or overlap it with work in another thread.");
    /* Threads that wait for I/O and then for one another would have less cause to. */
    double waste_ns = account->core_ns[CAUSE_SPIN] + account->core_ns[CAUSE_OVERHEAD];
    finding->speedup_is_floor = waste_ns > NOTABLE_SHARE * finding->lost_ns;
}

void explain_objects(struct finding *finding, const struct account *account, const bool *is_member)
{
    struct places sites = {0};
    double handling_ns = find_sites(&sites, account, is_member);
    const struct place *top = places_at(&sites, 0);
    const struct object *object = top->detail;
    finding->frame = top->frame;
    uint32_t others = count_members(account, is_member) - 1;
    bool dominates = top->detail_weight > (1 - NOTABLE_SHARE) * top->weight;
    g_autofree char *subject = others && !dominates
                                   ? g_strdup_printf("%s (and %u like it)", object->phrase, others)
                                   : g_strdup(object->phrase);
    finding->object = object->label;

    if (finding->cause == CAUSE_LOCK) {
        explain_lock(finding, account, is_member, &sites, subject, handling_ns / finding->lost_ns);
    } else if (finding->cause == CAUSE_IO) {
        explain_io(finding, account, object, subject);
        add_sites(finding, &sites, "waits");
        add_callers(finding, account, top);
    } else {
        g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
        finding->title =
            g_strdup_printf("Sleeping in `%s` idles %s.",
                            top->frame ? top->frame->function->plain : "unknown code", cpus);
        finding->advice = g_strdup("Wait for the event itself, with a condition variable or poll, "
                                   "instead of for a fixed time.");
        add_sites(finding, &sites, "sleeps");
        add_callers(finding, account, top);
    }
    places_deinit(&sites);
}
