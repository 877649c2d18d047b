#include "analysis/deadlock.h"

#include "base/units.h"
#include "model/stacks.h"

/* An owner is read when a wait begins, and may be out of date for as long as a woken thread takes
 * to run. Waits that have all stood together for this long are not of that sort. */
#define STUCK_NS (100 * NS_PER_MS)
/* A killed process takes a while to end. */
#define DEATH_NS (500 * NS_PER_MS)

enum {
    THREADS_SHOWN = 8
};

/* The thread's last wait, if nothing but the end of the process or the recording ended it. */
static const struct wait *final_wait(const struct profile *profile, const struct thread *thread)
{
    const struct last_wait *last = &thread->last_wait;
    const struct wait *wait = last->wait ? profile_wait(profile, last->wait - 1) : NULL;
    if (!wait || wait->flags & EVENT_IN_FUTEX ||
        profile_call(profile, wait->call)->traits & FUTEX_HAS_TIMEOUT)
        return NULL;
    bool is_final =
        last->end_ns - last->begin_ns >= STUCK_NS && thread->ended_ns - last->end_ns < DEATH_NS;
    /* A --time that ends early cuts waits short too. */
    return is_final && profile->to_ns == profile->recorded_to_ns ? wait : NULL;
}

/* The latest that is known of who has a lock. */
struct ownership {
    uint32_t thread; /* 0 when unknown */
    uint64_t known_ns;
    bool has_standing_waiter; /* that was blocked by then, so no release since has gone unseen */
};

static void note_owner(struct ownership *ownership, uint32_t thread, uint64_t known_ns)
{
    if (known_ns >= ownership->known_ns)
        *ownership = (struct ownership){thread, known_ns, false};
}

/* A thread that is woken for a mutex takes it, or else waits for it again. If another was waiting
 * too, the next release is a wake as well. */
static uint32_t heir_of(const struct profile *profile, const struct wait *wait)
{
    const struct thread *thread = profile_usage(profile, wait->usage)->thread;
    const struct wait *last = final_wait(profile, thread);
    bool has_taken = wait->kind == WAIT_MUTEX && !(wait->traits & FUTEX_HAS_TIMEOUT) &&
                     !(last && last->object == wait->object);
    return has_taken ? thread->id : 0;
}

/* By object. A waiter sees the owner as it blocks, and any later wake puts that out of date. */
static struct ownership *find_owners(const struct profile *profile)
{
    struct ownership *owners = g_new0(struct ownership, profile->objects->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (wait->count && wait->flags & EVENT_IN_FUTEX && wait->object->is_lock)
            note_owner(&owners[wait->object->id], heir_of(profile, wait), wait->last_ns);
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        const struct wait *wait = final_wait(profile, thread);
        if (!wait)
            continue;
        struct ownership *ownership = &owners[wait->object->id];
        if (thread->last_wait.owner)
            note_owner(ownership, thread->last_wait.owner, thread->last_wait.begin_ns);
        ownership->has_standing_waiter |= thread->last_wait.begin_ns <= ownership->known_ns;
    }
    return owners;
}

/* For each thread, the one that it waits for, or 0. */
static uint32_t *find_edges(const struct profile *profile)
{
    g_autofree struct ownership *owners = find_owners(profile);
    uint32_t *edges = g_new0(uint32_t, profile->threads->len);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        const struct wait *wait = final_wait(profile, thread);
        if (wait && wait->kind == WAIT_JOIN)
            edges[id] = thread->last_wait.owner;
        else if (wait && wait->object->is_lock && owners[wait->object->id].has_standing_waiter)
            edges[id] = owners[wait->object->id].thread;
    }
    return edges;
}

/* How long all of them were in their last waits together. */
static uint64_t time_stuck(const GPtrArray *threads)
{
    uint64_t begin_ns = 0;
    uint64_t end_ns = UINT64_MAX;
    for (uint32_t i = 0; i < threads->len; i++) {
        const struct thread *thread = threads->pdata[i];
        begin_ns = MAX(begin_ns, thread->last_wait.begin_ns);
        end_ns = MIN(end_ns, thread->last_wait.end_ns);
    }
    return MAX(end_ns, begin_ns) - begin_ns;
}

static void describe_wait(struct finding *finding, const struct profile *profile,
                          const struct thread *thread, const struct thread *awaited)
{
    const struct wait *wait = final_wait(profile, thread);
    const struct frame *site = stack_lock_site(&profile->code, wait->stack);
    g_autofree char *who = g_strdup_printf("%s (%u)", thread->name, thread->tid);
    if (!awaited)
        finding_add_evidence(finding, "waits", site, "%s, for %s", who, wait->object->phrase);
    else if (wait->kind == WAIT_JOIN)
        finding_add_evidence(finding, "waits", site, "%s, for %s (%u) to end", who, awaited->name,
                             awaited->tid);
    else
        finding_add_evidence(finding, "waits", site, "%s, for %s, held by %s (%u)", who,
                             wait->object->label, awaited->name, awaited->tid);
    if (!finding->object && wait->object->is_lock) {
        finding->object = wait->object->label;
        finding->frame = site;
    }
}

/* With `edges`, the threads are a cycle. */
static void add_finding(const struct account *account, const GPtrArray *threads,
                        const uint32_t *edges, GPtrArray *findings)
{
    const struct profile *profile = account->profile;
    uint64_t stuck_ns = time_stuck(threads);
    if (stuck_ns < STUCK_NS)
        return;
    struct finding *finding =
        finding_create(CAUSE_DEADLOCK, (double)stuck_ns * MIN(threads->len, account->usable_cpus));
    GString *title =
        g_string_new(edges ? "Deadlock: " : "Deadlock: every thread is blocked for good.");
    for (uint32_t i = 0; i < MIN(threads->len, THREADS_SHOWN); i++) {
        const struct thread *thread = threads->pdata[i];
        const struct wait *wait = final_wait(profile, thread);
        describe_wait(finding, profile, thread,
                      edges ? profile_thread(profile, edges[thread->id]) : NULL);
        if (edges)
            g_string_append_printf(title, "%s -> %s -> ", thread->name,
                                   wait->kind == WAIT_JOIN ? "join" : wait->object->label);
    }
    if (edges)
        g_string_append_printf(title, "%s%s.", threads->len > THREADS_SHOWN ? "... -> " : "",
                               ((const struct thread *)threads->pdata[0])->name);
    finding->title = g_string_free(title, false);
    finding->advice = g_strdup(
        threads->len == 1 ? "Release the lock before taking it again, or make it recursive."
                          : "Take these locks in the same order everywhere, and wait for no "
                            "thread while holding one.");
    g_ptr_array_add(findings, finding);
}

static void find_cycles(const struct account *account, GPtrArray *findings)
{
    const struct profile *profile = account->profile;
    g_autofree uint32_t *edges = find_edges(profile);
    g_autofree uint32_t *first_visitor = g_new0(uint32_t, profile->threads->len);
    for (uint32_t start = 1; start < profile->threads->len; start++) {
        uint32_t id = start;
        for (; id && !first_visitor[id]; id = edges[id])
            first_visitor[id] = start;
        if (!id || first_visitor[id] != start)
            continue;
        g_autoptr(GPtrArray) cycle = g_ptr_array_new();
        for (uint32_t member = id; cycle->len == 0 || member != id; member = edges[member])
            g_ptr_array_add(cycle, profile_thread(profile, member));
        add_finding(account, cycle, edges, findings);
    }
}

static int compare_locks_first(const void *first, const void *second, void *profile)
{
    return final_wait(profile, *(const struct thread *const *)second)->object->is_lock -
           final_wait(profile, *(const struct thread *const *)first)->object->is_lock;
}

/* Only its own threads can wake a private futex. */
static void find_stuck_process(const struct account *account, GPtrArray *findings)
{
    const struct profile *profile = account->profile;
    const struct thread *latest = NULL; /* of those that wait for a lock */
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        const struct wait *wait = final_wait(profile, thread);
        if (wait && wait_kind_infos[wait->kind].is_lock && !(wait->traits & FUTEX_IS_SHARED) &&
            (!latest || thread->last_wait.end_ns > latest->last_wait.end_ns))
            latest = thread;
    }
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (uint32_t id = 1; latest && id < profile->threads->len; id++) {
        struct thread *thread = profile_thread(profile, id);
        if (thread->process != latest->process ||
            thread->ended_ns + STUCK_NS <= latest->last_wait.end_ns)
            continue;
        const struct wait *wait = final_wait(profile, thread);
        if (!wait || (wait->traits & FUTEX_IS_SHARED && wait->kind != WAIT_JOIN))
            return;
        g_ptr_array_add(threads, thread);
    }
    g_ptr_array_sort_with_data(threads, compare_locks_first, (void *)profile);
    if (latest)
        add_finding(account, threads, NULL, findings);
}

void deadlock_find(const struct account *account, GPtrArray *findings)
{
    uint32_t count = findings->len;
    find_cycles(account, findings);
    if (findings->len == count)
        find_stuck_process(account, findings);
}
