#include "model/cpus.h"

#include "base/units.h"

/* A process with less of the busiest one's CPU time only launches it, as a shell does. */
#define WORKING_PROCESS_SHARE 0.05
/* A CPU with less of the busiest one's time was used before the program chose its own. */
#define USED_CPU_SHARE 0.02
/* Starting a shell and `taskset` may take this long however short the run is. So it is not work
 * either, unless it is that much of the busiest one's time. */
#define LAUNCH_NS (30 * NS_PER_MS)
#define LAUNCH_SHARE 0.25

static double least_work_ns(const uint64_t *times_ns, size_t count, double share)
{
    double most_ns = 0;
    for (size_t i = 0; i < count; i++)
        most_ns = MAX(most_ns, (double)times_ns[i]);
    return MAX(share * most_ns, MIN(LAUNCH_SHARE * most_ns, LAUNCH_NS));
}

static uint32_t widest_affinity(const struct profile *profile)
{
    g_autofree uint64_t *process_ns = g_new0(uint64_t, profile->threads->len);
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct usage *usage = profile_usage(profile, i);
        process_ns[usage->thread->process] += usage->state_ns[THREAD_RUNNING];
    }
    double least_ns = least_work_ns(process_ns, profile->threads->len, WORKING_PROCESS_SHARE);
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct thread *thread = profile_usage(profile, i)->thread;
        if ((double)process_ns[thread->process] >= least_ns)
            count = MAX(count, thread->allowed_cpus);
    }
    return count;
}

/* The recording says how many CPUs a thread may use, not which, so threads that are pinned apart
 * are told by where they ran. */
static uint32_t count_used_cpus(const struct profile *profile)
{
    const uint64_t *busy_ns = (const uint64_t *)profile->busy_ns->data;
    double least_ns = least_work_ns(busy_ns, profile->busy_ns->len, USED_CPU_SHARE);
    uint32_t count = 0;
    for (uint32_t cpu = 0; cpu < profile->busy_ns->len; cpu++)
        count += (double)busy_ns[cpu] > least_ns;
    return count;
}

uint32_t cpus_count(const struct profile *profile)
{
    uint32_t count = widest_affinity(profile);
    return count ? MAX(count, count_used_cpus(profile)) : profile->run.cpus;
}

void cpus_place_usages(struct profile *profile)
{
    struct pair_map indexes = {0};
    const struct cpu_record *records = (const struct cpu_record *)profile->topology->data;
    for (uint32_t i = 0; i < profile->topology->len; i++)
        pair_map_set(&indexes, records[i].cpu, 0, i + 1);
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        struct usage *usage = profile_usage(profile, i);
        uint64_t found = pair_map_get(&indexes, usage->cpu, 0);
        usage->core = found ? records[found - 1].core : NO_PLACE;
        usage->socket = found ? records[found - 1].socket : NO_PLACE;
    }
    pair_map_deinit(&indexes);
}
