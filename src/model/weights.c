#include "model/weights.h"

/* With this many samples, the chance that they stand for less than half of the CPU time is under
 * one in a hundred, so they can be trusted to stand for all of it. */
#define WELL_SAMPLED_COUNT 20

/* Fewer samples are stretched no further than this: a thread that runs for three periods escapes
 * the timer once in twenty. More CPU time than that was somewhere the timer did not look. */
#define THIN_SCALE_LIMIT 3

/* Usages that are scaled together. */
struct cohort {
    uint64_t cpu_ns;
    uint64_t sampled_ns;
    uint64_t sample_count;
    uint64_t weight_seen_ns;
    uint64_t cpu_seen_ns;
};

struct likes {
    struct pair_map names;   /* numbers each pair of a thread's and a process's name */
    struct pair_map cohorts; /* of that number, a CPU and a routine: an index, plus one */
};

static uint32_t find_cohort(struct likes *likes, const struct usage *usage, enum likeness likeness,
                            GArray *cohorts)
{
    const struct thread *thread = usage->thread;
    uint64_t found = 0;
    if (usage->sample_count < WELL_SAMPLED_COUNT && likeness != LIKES_NONE) {
        uint64_t name = (uintptr_t)thread->pool->stem;
        uint64_t process =
            likeness == LIKES_IN_PROCESS ? thread->process : (uintptr_t)thread->process_name;
        uint64_t kin = pair_map_number(&likes->names, name, process);
        uint64_t routine =
            thread->pool->routine ? (uintptr_t)thread->pool->routine : thread->tid == thread->pid;
        found = pair_map_get(&likes->cohorts, kin << 32 | usage->cpu, routine);
        if (!found)
            pair_map_set(&likes->cohorts, kin << 32 | usage->cpu, routine, cohorts->len + 1);
    }
    if (found)
        return (uint32_t)found - 1;
    g_array_set_size(cohorts, cohorts->len + 1);
    return cohorts->len - 1;
}

static uint64_t proportion(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((unsigned __int128)amount * part / whole) : 0;
}

/* The share of `amount` that `part` of `whole` gets. Rounding errors cancel, since `*seen` keeps
 * the sum of the parts so far. */
static uint64_t deal(uint64_t amount, uint64_t part, uint64_t whole, uint64_t *seen)
{
    uint64_t dealt = proportion(amount, *seen, whole);
    *seen += part;
    return proportion(amount, *seen, whole) - dealt;
}

static uint64_t covered_time(const struct cohort *cohort)
{
    if (cohort->sampled_ns && cohort->sample_count >= WELL_SAMPLED_COUNT)
        return cohort->cpu_ns;
    return MIN(cohort->cpu_ns, cohort->sampled_ns * THIN_SCALE_LIMIT);
}

/* Without switch events the samples are the only measure of CPU time. */
static void take_cpu_time_from_samples(const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        struct usage *usage = profile_usage(profile, i);
        usage->state_ns[THREAD_RUNNING] = usage->sampled_ns;
        usage->state_ns[THREAD_UNKNOWN] -= MIN(usage->state_ns[THREAD_UNKNOWN], usage->sampled_ns);
    }
}

void weights_scale(struct profile *profile, enum likeness likeness)
{
    if (!profile_measures(profile, MEASURE_SWITCHES))
        take_cpu_time_from_samples(profile);

    g_autoptr(GArray) cohorts = g_array_new(false, true, sizeof(struct cohort));
    g_autofree uint32_t *cohort_of = g_new(uint32_t, profile->usages->len + 1);
    struct likes likes = {0};
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct usage *usage = profile_usage(profile, i);
        cohort_of[i] = find_cohort(&likes, usage, likeness, cohorts);
        struct cohort *cohort = &g_array_index(cohorts, struct cohort, cohort_of[i]);
        cohort->cpu_ns += usage->state_ns[THREAD_RUNNING];
        cohort->sampled_ns += usage->sampled_ns;
        cohort->sample_count += usage->sample_count;
    }
    pair_map_deinit(&likes.names);
    pair_map_deinit(&likes.cohorts);

    for (uint32_t i = 0; i < profile->samples->len; i++) {
        struct sample *sample = profile_sample(profile, i);
        struct cohort *cohort = &g_array_index(cohorts, struct cohort, cohort_of[sample->usage]);
        sample->cpu_ns =
            deal(covered_time(cohort), sample->cpu_ns, cohort->sampled_ns, &cohort->weight_seen_ns);
    }
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        struct cohort *cohort = &g_array_index(cohorts, struct cohort, cohort_of[i]);
        struct sample rest = {.usage = i, .stack = profile->code.not_sampled_stack};
        rest.cpu_ns = deal(cohort->cpu_ns - covered_time(cohort),
                           profile_usage(profile, i)->state_ns[THREAD_RUNNING], cohort->cpu_ns,
                           &cohort->cpu_seen_ns);
        if (rest.cpu_ns)
            g_array_append_val(profile->samples, rest);
    }
}
