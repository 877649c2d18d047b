#include "collect/user/omissions.h"

#include <sys/resource.h>

#include "base/units.h"
#include "collect/process_status.h"

/* Less CPU time than this, and than this share of it, may go unseen without a word. */
#define NOTABLE_UNSEEN_NS (50 * NS_PER_MS)
#define NOTABLE_UNSEEN_SHARE 0.1

uint64_t omissions_family_cpu_ns(pid_t pid)
{
    g_autofree char *text = process_read_file(pid, "stat", NULL);
    struct thread_facts facts = {0};
    if (text)
        thread_parse_facts(text, &facts);
    return facts.family_ns;
}

/* Of the recorder's own children that have ended, and of the processes that are still there. */
static uint64_t used_cpu_ns(const struct roster *roster)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    uint64_t used_ns = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
                       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
    g_autoptr(GList) pids = g_hash_table_get_keys(roster->processes);
    for (const GList *link = pids; link; link = link->next)
        used_ns += omissions_family_cpu_ns(GPOINTER_TO_INT(link->data));
    return used_ns;
}

void omissions_note_unseen(const struct roster *roster, uint64_t earlier_ns, uint64_t seen_ns)
{
    uint64_t used_ns = used_cpu_ns(roster);
    if (used_ns < earlier_ns + seen_ns + NOTABLE_UNSEEN_NS)
        return;
    double share = 1 - (double)seen_ns / (double)(used_ns - earlier_ns);
    g_autofree char *note = g_strdup_printf("%.0f%% of the CPU time is missing: it was in threads "
                                            "or processes that no poll found.",
                                            100 * share);
    if (share >= NOTABLE_UNSEEN_SHARE)
        ingest_add_note(roster->story->ingest, note);
}

void omissions_note_unsampled(const struct roster *roster, bool has_sampler, const GError *failure)
{
    const GPtrArray *names = roster->unsampled;
    g_autofree char *note = NULL;
    if (!has_sampler)
        note = g_strdup_printf(
            "Hotspots need more privilege here. The sampler cannot be preloaded: %s.",
            failure ? failure->message : "the process was already running");
    else if (names->len)
        note = g_strdup_printf("Hotspots of %s%s need more privilege. The sampler could not run "
                               "there, as in a static program, for example.",
                               (const char *)names->pdata[0], names->len > 1 ? " and others" : "");
    if (note)
        ingest_add_note(roster->story->ingest, note);
}
