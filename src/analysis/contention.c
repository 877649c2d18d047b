#include "analysis/contention.h"

/* With less of a line's stalls than this, the contended ones are the edges of turns, or chance. */
#define LEAST_CONTENDED_SHARE 0.15
/* Threads that use a line in turns are seen there together far less often than chance would have
 * it.
 */
#define LEAST_COINCIDENCE 0.6
#define TELLING_CHANCES 10
/* A verdict is mixed if this much of the time is of the other sort. */
#define MIXED_SHARE 0.25
/* Of two threads that spin until it is their turn, however short the turns, each spins in half of
 * its samples or more. */
#define TURN_TAKING_SPIN_SHARE 0.38

enum {
    LEAST_CONTENDED_STALLS = 3,
    /* A thread that is seen less often than this uses the line less than once a microsecond. */
    LONGEST_GAP = GAP_CLASS_COUNT - 1,
    /* So many sightings say more about when a thread is there than a few watches do. */
    TELLING_SIGHTINGS = 10,
    /* A thread may move on to other bytes, so only this many sightings count, to twice as many. */
    RECENT_SIGHTINGS = 8,
    /* Within this many samples of a sighting, a thread that spins may be waiting for the line. */
    NEARBY_SAMPLES = 16,
};

struct bytes_used {
    uint64_t all; /* as bits */
    uint64_t written;
};

/* Between two sightings that are no further apart than is usual for it, a thread is present. */
struct presence {
    uint32_t longest_gap;
    double busy_share; /* of its watches */
    bool is_present;
    uint32_t sighting_count;
    struct bytes_used recent[2];
    uint64_t sample_count; /* its thread's, as of the last sighting that was met */
};

struct testimony {
    uint64_t stall_count;
    double false_ns;
    double true_ns;
    /* What other threads' nearest samples show, at its stalls. */
    uint64_t nearby_count;
    uint64_t spin_count;
    double chance_count; /* of those, how many would be on the line by chance */
    /* The same, and how many are, if the thread has not waited or woken another in between. */
    double expected_coincidences;
    uint64_t coincidences;
};

struct witness {
    uint64_t sample_count;
    bool spins;
    bool has_synchronised;          /* before its last sample that was met */
    uint32_t cpu;                   /* at its last sighting that was met */
    const struct access_sum *stall; /* that the sample about to be met is in */
};

struct contention {
    struct scene *scene;
    const struct accesses *accesses;
    struct pair_map users;         /* by line and thread: an index, plus one */
    struct presence *presences;    /* by user */
    struct testimony *testimonies; /* by spot */
    struct witness *witnesses;     /* by thread */
};

static uint32_t longest_gap_of(const struct line_user *user)
{
    uint32_t median = 1;
    for (uint32_t count = 0; median < GAP_CLASS_COUNT; median++) {
        count += user->gap_counts[median - 1];
        if (2 * count + 1 >= user->sighting_count)
            break;
    }
    return MIN(3 * median, LONGEST_GAP);
}

static double busy_share_of(const struct line_user *user)
{
    double share = 0;
    for (size_t word = 0; word < WORDS_IN_LINE; word++)
        share = MAX(share, (double)user->busy_counts[word] / MAX(user->watch_counts[word], 1));
    return share;
}

struct contention *contention_create(struct scene *scene)
{
    const struct accesses *accesses = &scene->profile->accesses;
    struct contention *contention = g_new(struct contention, 1);
    *contention = (struct contention){
        .scene = scene,
        .accesses = accesses,
        .presences = g_new0(struct presence, accesses->users->len + 1),
        .testimonies = g_new0(struct testimony, accesses->spots->len + 1),
        .witnesses = g_new0(struct witness, scene->profile->threads->len),
    };
    for (uint32_t i = 0; i < accesses->users->len; i++) {
        const struct line_user *user = accesses_user(accesses, i);
        contention->presences[i] = (struct presence){longest_gap_of(user), busy_share_of(user)};
        if (user->sighting_count || user->watched_bytes)
            pair_map_set(&contention->users, user->line->id, user->thread, i + 1);
    }
    return contention;
}

void contention_destroy(struct contention *contention)
{
    pair_map_deinit(&contention->users);
    g_free(contention->presences);
    g_free(contention->testimonies);
    g_free(contention->witnesses);
    g_free(contention);
}

static struct bytes_used bytes_of(const struct access_sum *sum)
{
    return (struct bytes_used){access_sum_bytes(sum),
                               sum->flags & ACCESS_WRITES ? access_sum_bytes(sum) : 0};
}

static struct bytes_used unite(struct bytes_used first, struct bytes_used second)
{
    return (struct bytes_used){first.all | second.all, first.written | second.written};
}

void contention_meet_access(struct contention *contention, const struct step *step)
{
    const struct access_sum *sum = accesses_sum(contention->accesses, step->detail);
    const struct spot *line = accesses_line(contention->accesses, sum);
    struct presence *presence = &contention->presences[sum->user];
    struct witness *witness = &contention->witnesses[step->thread];
    if (line->user_count < 2)
        return;
    if (!presence->is_present)
        memset(presence->recent, 0, sizeof presence->recent);
    union sighting_step sighting = {.other = step->other};
    if (sighting.gap && ++presence->sighting_count % RECENT_SIGHTINGS == 0) {
        presence->recent[1] = presence->recent[0];
        presence->recent[0] = (struct bytes_used){0};
    }
    presence->recent[0] = unite(presence->recent[0], bytes_of(sum));
    presence->is_present = sighting.gap <= presence->longest_gap;
    presence->sample_count = witness->sample_count;
    witness->cpu = sighting.cpu;
    witness->stall = sum->sample ? sum : witness->stall;
}

void contention_meet_wake(struct contention *contention, const struct step *step)
{
    contention->witnesses[step->thread].has_synchronised = true;
    contention->witnesses[step->other].has_synchronised = true;
}

/* How sure it is that another thread was in the way, and whether that was on the same bytes. */
struct conflict {
    double certainty;
    bool is_true;
    bool is_possible; /* with one that is not known to be present, but has been here lately */
};

static bool are_at_odds(struct bytes_used own, struct bytes_used other)
{
    return other.written || (own.written && other.all);
}

static void consider(struct conflict *conflict, struct bytes_used own, struct bytes_used other,
                     double certainty)
{
    if (!are_at_odds(own, other))
        return;
    conflict->certainty = MAX(conflict->certainty, certainty);
    conflict->is_true |= own.all & other.written || own.written & other.all;
}

static void consider_user(const struct contention *contention, struct conflict *conflict,
                          const struct access_sum *stall, uint32_t index)
{
    const struct line_user *user = accesses_user(contention->accesses, index);
    const struct presence *presence = &contention->presences[index];
    const struct witness *witness = &contention->witnesses[user->thread];
    struct testimony *testimony = &contention->testimonies[user->line->id];
    uint64_t samples_since = witness->sample_count - presence->sample_count;
    if (presence->recent[0].all && samples_since <= NEARBY_SAMPLES) {
        testimony->nearby_count++;
        testimony->spin_count += witness->spins && samples_since > 1;
    }
    if (presence->is_present) {
        double chance =
            (double)user->sighting_count / (double)(user->last_sample - user->first_sample + 1);
        testimony->chance_count += chance;
        testimony->expected_coincidences += witness->has_synchronised ? 0 : chance;
        testimony->coincidences += !witness->has_synchronised && samples_since <= 1;
        consider(conflict, bytes_of(stall), unite(presence->recent[0], presence->recent[1]), 1);
    }
    if (!presence->is_present && samples_since <= LONGEST_GAP)
        conflict->is_possible |=
            are_at_odds(bytes_of(stall), unite(presence->recent[0], presence->recent[1]));
    if (presence->is_present || user->sighting_count < TELLING_SIGHTINGS)
        consider(conflict, bytes_of(stall),
                 (struct bytes_used){user->watched_bytes, user->watched_written_bytes},
                 presence->busy_share);
}

/* Polled threads may seem to run together although they take turns on one CPU. */
static bool are_apart(const struct contention *contention, uint32_t first, uint32_t second)
{
    return profile_measures(contention->scene->profile, MEASURE_POLLED_STATES)
               ? contention->witnesses[first].cpu != contention->witnesses[second].cpu
               : first != second;
}

static struct conflict find_conflict(const struct contention *contention,
                                     const struct access_sum *stall, uint32_t thread)
{
    const struct crowd *running = &contention->scene->groups[GROUP_RUNNING];
    uint32_t line = accesses_line(contention->accesses, stall)->id;
    struct conflict conflict = {0};
    for (uint32_t i = 0; i < running->count; i++) {
        uint32_t user = (uint32_t)pair_map_get(&contention->users, line, running->threads[i]);
        if (user && are_apart(contention, thread, running->threads[i]))
            consider_user(contention, &conflict, stall, user - 1);
    }
    return conflict;
}

double contention_meet_sample(struct contention *contention, const struct step *step, double cpu_ns)
{
    const struct sample *sample = profile_sample(contention->scene->profile, step->detail);
    struct witness *witness = &contention->witnesses[step->thread];
    const struct access_sum *stall = g_steal_pointer(&witness->stall);
    /* An attempt on a lock writes, and is no waiting if the lock is free. */
    bool waits = (sample->polls || (sample->in_runtime && sample->activity == ACTIVITY_SPIN)) &&
                 !(stall && stall->flags & ACCESS_WRITES);
    witness->sample_count++;
    witness->has_synchronised = false;
    witness->spins = waits || sample->flags & EVENT_MAY_POLL;
    if (!stall || waits)
        return 0;
    /* Synchronising is what it is, unless the line is taken away for the sake of other bytes. */
    const struct spot *line = accesses_line(contention->accesses, stall);
    struct conflict conflict = find_conflict(contention, stall, step->thread);
    if (sample->activity != ACTIVITY_WORK && (conflict.is_true || line->lock || sample->in_runtime))
        return 0;
    /* Only what is sure decides whether a line is contended. If it is, all that may be counts. */
    struct testimony *testimony = &contention->testimonies[line->id];
    testimony->stall_count += conflict.certainty > 0;
    *(conflict.is_true ? &testimony->true_ns : &testimony->false_ns) += cpu_ns * conflict.certainty;
    cpu_ns *= conflict.is_possible && sample->activity == ACTIVITY_WORK ? 1 : conflict.certainty;
    contention->scene->account->stall_costs[stall - accesses_sum(contention->accesses, 0)]
        .lost_ns += cpu_ns;
    return cpu_ns;
}

static bool takes_turns(const struct testimony *testimony)
{
    double least_count =
        MAX(LEAST_COINCIDENCE * testimony->expected_coincidences, LEAST_CONTENDED_STALLS);
    return (double)testimony->spin_count >
               TURN_TAKING_SPIN_SHARE * (double)testimony->nearby_count ||
           (testimony->chance_count >= TELLING_CHANCES &&
            (double)testimony->coincidences < least_count);
}

static struct spot_verdict judge_line(const struct spot *line, const struct testimony *testimony)
{
    double contended_ns = testimony->false_ns + testimony->true_ns;
    if (takes_turns(testimony) || testimony->stall_count < LEAST_CONTENDED_STALLS ||
        contended_ns < LEAST_CONTENDED_SHARE * (double)line->stall_ns)
        return (struct spot_verdict){CAUSE_EFFECTIVE};
    if (line->lock)
        return (struct spot_verdict){CAUSE_LOCK};
    return (struct spot_verdict){
        testimony->true_ns > testimony->false_ns ? CAUSE_TRUE_SHARING : CAUSE_FALSE_SHARING,
        MIN(testimony->true_ns, testimony->false_ns) >= MIXED_SHARE * contended_ns};
}

void contention_judge(const struct contention *contention)
{
    for (uint32_t id = 0; id < contention->accesses->spots->len; id++)
        contention->scene->account->spot_verdicts[id] =
            judge_line(contention->accesses->spots->pdata[id], &contention->testimonies[id]);
}
