#include "analysis/workers.h"

#include "base/units.h"
#include "model/stacks.h"

/* With this much of the CPU time a team works, however that is spread over its threads. */
#define MAIN_TEAM_SHARE 0.25
/* One thread with less than this is a helper, such as a reader; so are several with less than that.
 */
#define LONE_WORKER_SHARE 0.1
#define TEAM_SHARE 0.02
/* A thread with less of a busy peer's CPU time is a spare. */
#define PEER_SHARE 0.02
/* A thread that waits for locks for this much of its life would work if it could. */
#define STARVED_SHARE 0.25
/* With less CPU time than this share of the elapsed time, its division says nothing about teams. */
#define NOISE_SHARE 0.1
/* Starting a thread takes less than the first, and waking to find nothing to do less than the
 * second. */
#define LEAST_WORK_NS (500 * NS_PER_US)
#define LEAST_BURST_NS (50 * NS_PER_US)
/* A thread that spends this much of a stretch of time joining others only supervises them then. */
#define SUPERVISION_SHARE 0.1
/* A number of workers that lasts for less of the time with any company is a passing overlap. */
#define SUSTAINED_SHARE 0.05
/* Of the elapsed time: waiting for a peer's data that makes a pipeline, and work that leaves no
 * slack. */
#define PIPELINE_SHARE 0.1
#define SATURATED_SHARE 0.9

/* A process that runs its parent's program is that parent's worker, not its peer. */
static uint64_t rank_of_main_thread(const struct profile *profile, const struct thread *thread)
{
    const struct thread *maker = profile_thread(profile, thread->maker);
    return maker && maker->process_name == thread->process_name ? 2 : 1;
}

static uint32_t find_team(struct workers *workers, const struct profile *profile,
                          const struct thread *thread, struct pair_map *names,
                          struct pair_map *teams)
{
    const struct pool *pool = thread->pool;
    uint64_t name = pair_map_number(names, (uintptr_t)pool->stem, (uintptr_t)thread->process_name);
    uint64_t routine = pool->routine                ? (uintptr_t)pool->routine
                       : thread->tid == thread->pid ? rank_of_main_thread(profile, thread)
                                                    : 0;
    uint32_t id = pair_map_number(teams, name, routine) - 1;
    if (id == workers->teams->len) {
        struct team team = {.id = id, .pool = pool};
        g_array_append_val(workers->teams, team);
    }
    return id;
}

static void add_up(struct workers *workers, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct usage *usage = profile_usage(profile, i);
        workers->members[usage->thread->id].cpu_ns += usage->state_ns[THREAD_RUNNING];
        workers->members[usage->thread->id].ready_ns += usage->state_ns[THREAD_READY];
        workers->members[usage->thread->id].wait_count += usage->wait_count;
    }
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (sample->activity != ACTIVITY_WORK)
            workers->members[profile_usage(profile, sample->usage)->thread->id].waste_ns +=
                sample->cpu_ns;
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        workers->members[wait->waker].wakes_others |= wait->kind != WAIT_JOIN;
        if (wait->object->is_lock)
            workers->members[profile_usage(profile, wait->usage)->thread->id].locked_out_ns +=
                wait->wait_ns;
    }
}

static void form_teams(struct workers *workers, const struct profile *profile)
{
    struct pair_map names = {0};
    struct pair_map teams = {0};
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        struct member *member = &workers->members[id];
        member->team = find_team(workers, profile, thread, &names, &teams);
        workers_team(workers, member->team)->cpu_ns += member->cpu_ns;
        workers->thread_count += thread->ended_ns > thread->born_ns;
    }
    pair_map_deinit(&names);
    pair_map_deinit(&teams);
}

struct team_effort {
    uint32_t thread_count;
    double cpu_ns;
    double cpu_squares; /* of each thread's CPU time */
};

static bool does_real_work(struct effort effort, struct team_effort team, double total_ns)
{
    if (effort.cpu_ns == 0)
        return false;
    /* A mean in which each counts by its CPU time: neither many idle threads sway it, nor one
     * busy thread among thousands that do most of the work. */
    double busy_peer_ns = team.cpu_squares / team.cpu_ns;
    if ((double)effort.cpu_ns < PEER_SHARE * busy_peer_ns)
        return false;
    double share = team.cpu_ns / total_ns;
    if (share >= MAIN_TEAM_SHARE)
        return true;
    return share >= (team.thread_count > 1 ? TEAM_SHARE : LONE_WORKER_SHARE) &&
           effort.cpu_ns >= LEAST_WORK_NS &&
           effort.cpu_ns / (effort.wait_count + 1) >= LEAST_BURST_NS;
}

/* `efforts` are by thread id. */
static void add_workers(struct workers *workers, const struct profile *profile,
                        const struct effort *efforts)
{
    g_autofree struct team_effort *teams = g_new0(struct team_effort, workers->teams->len + 1);
    double total_ns = 0;
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        struct team_effort *team = &teams[workers->members[id].team];
        double cpu_ns = (double)efforts[id].cpu_ns;
        team->thread_count++;
        team->cpu_ns += cpu_ns;
        team->cpu_squares += cpu_ns * cpu_ns;
        total_ns += cpu_ns;
    }
    bool hardly_runs = total_ns < NOISE_SHARE * (double)(profile->to_ns - profile->from_ns);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        struct member *member = &workers->members[id];
        if (member->is_worker || thread->ended_ns == thread->born_ns)
            continue;
        bool is_starved =
            (hardly_runs || teams[member->team].cpu_ns > MAIN_TEAM_SHARE * total_ns) &&
            (double)member->locked_out_ns >
                STARVED_SHARE * (double)(thread->ended_ns - thread->born_ns);
        member->is_worker =
            is_starved || does_real_work(efforts[id], teams[member->team], total_ns);
        workers_team(workers, member->team)->worker_count += member->is_worker;
    }
}

/* A worker may wait all through a range of time, so the rest of the recording has a say too. */
static void choose_workers(struct workers *workers, const struct profile *profile)
{
    g_autofree struct effort *efforts = g_new0(struct effort, profile->threads->len);
    for (uint32_t id = 1; id < profile->threads->len; id++)
        efforts[id] = (struct effort){workers->members[id].cpu_ns, workers->members[id].wait_count};
    add_workers(workers, profile, efforts);
    for (uint32_t id = 1; id < profile->threads->len; id++)
        efforts[id] = profile_thread(profile, id)->effort;
    add_workers(workers, profile, efforts);
}

struct span {
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t wait_ns;
};

/* For each thread, from its first wait for another's end to its last. */
static struct span *find_supervision(const struct profile *profile)
{
    struct span *spans = g_new0(struct span, profile->threads->len);
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        struct span *span = &spans[profile_usage(profile, wait->usage)->thread->id];
        if (!wait->count || (wait->kind != WAIT_JOIN && wait->kind != WAIT_CHILD))
            continue;
        span->begin_ns = span->end_ns ? MIN(span->begin_ns, wait->first_ns) : wait->first_ns;
        span->end_ns = MAX(span->end_ns, wait->last_ns);
        span->wait_ns += wait->wait_ns;
    }
    return spans;
}

struct change {
    uint64_t time_ns;
    uint32_t team;
    int32_t difference;
};

static int compare_changes(const void *first_pointer, const void *second_pointer)
{
    const struct change *first = first_pointer;
    const struct change *second = second_pointer;
    if (first->time_ns != second->time_ns)
        return first->time_ns < second->time_ns ? -1 : 1;
    return first->difference - second->difference;
}

static void add_stretch(GArray *changes, uint32_t team, uint64_t begin_ns, uint64_t end_ns)
{
    struct change ends[] = {{begin_ns, team, 1}, {end_ns, team, -1}};
    if (begin_ns < end_ns)
        g_array_append_vals(changes, ends, G_N_ELEMENTS(ends));
}

static GArray *list_changes(const struct workers *workers, const struct profile *profile)
{
    g_autofree struct span *spans = find_supervision(profile);
    GArray *changes = g_array_new(false, false, sizeof(struct change));
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        struct span span = spans[id];
        if (!workers->members[id].is_worker)
            continue;
        if ((double)span.wait_ns <= SUPERVISION_SHARE * (double)(span.end_ns - span.begin_ns))
            span = (struct span){thread->ended_ns, thread->ended_ns};
        add_stretch(changes, workers->members[id].team, thread->born_ns, span.begin_ns);
        add_stretch(changes, workers->members[id].team, span.end_ns, thread->ended_ns);
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static void count_simultaneous(struct workers *workers, const struct profile *profile)
{
    g_autoptr(GArray) changes = list_changes(workers, profile);
    g_autofree uint64_t *time_by_count = g_new0(uint64_t, profile->threads->len + 1);
    g_autofree uint32_t *team_counts = g_new0(uint32_t, workers->teams->len + 1);
    uint32_t count = 0;
    uint64_t company_ns = 0;
    for (uint32_t i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        uint64_t passed_ns = i ? change->time_ns - change[-1].time_ns : 0;
        time_by_count[count] += passed_ns;
        company_ns += count >= 2 ? passed_ns : 0;
        count += change->difference;
        team_counts[change->team] += change->difference;
        struct team *team = workers_team(workers, change->team);
        team->size = MAX(team->size, team_counts[change->team]);
    }
    uint64_t sustained_ns = 0;
    for (count = profile->threads->len; count > 2; count--) {
        sustained_ns += time_by_count[count];
        if ((double)sustained_ns > SUSTAINED_SHARE * (double)company_ns)
            break;
    }
    workers->count = workers->thread_count > 1 ? MAX(count, 2) : 1;
}

/* Sets `*team` if a team's routine is on the sample's stack. True if a parallel runtime is. */
static bool find_routines(const struct profile *profile, const struct sample *sample,
                          const struct pair_map *routines, GPtrArray *frames, uint32_t *team)
{
    stack_expand(&profile->code, sample->stack, STACK_NONE, frames);
    bool in_runtime = false;
    for (uint32_t depth = 0; depth < frames->len; depth++) {
        const struct function *function = ((const struct frame *)frames->pdata[depth])->function;
        in_runtime |= function->origin == ORIGIN_RUNTIME;
        *team = (uint32_t)pair_map_get(routines, function->id, 0) ?: *team;
    }
    return in_runtime;
}

static void find_team_code(struct workers *workers, const struct profile *profile)
{
    struct pair_map routines = {0}; /* a team, plus one */
    for (uint32_t id = 0; id < workers->teams->len; id++) {
        const struct team *team = workers_team(workers, id);
        if (team->pool->routine && team->worker_count)
            pair_map_set(&routines, team->pool->routine->id, 0, id + 1);
    }
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (uint32_t i = 0; routines.count && i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        const struct thread *thread = profile_usage(profile, sample->usage)->thread;
        uint32_t host = 0;
        bool in_runtime = find_routines(profile, sample, &routines, frames, &host);
        bool is_guest =
            host && workers_team(workers, host - 1)->pool->routine != thread->pool->routine;
        if (is_guest)
            workers_team(workers, host - 1)->has_guests = true;
        workers->is_team_code[i] = in_runtime || is_guest;
    }
    pair_map_deinit(&routines);
}

static void find_pipelines(struct workers *workers, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        const struct thread *thread = profile_usage(profile, wait->usage)->thread;
        uint32_t team = workers->members[thread->id].team;
        if ((wait->kind == WAIT_PIPE || wait->kind == WAIT_SOCKET) && wait->waker &&
            workers->members[wait->waker].team == team &&
            (double)wait->wait_ns > PIPELINE_SHARE * (double)(profile->to_ns - profile->from_ns))
            workers_team(workers, team)->is_pipeline = true;
    }
}

static void find_busiest(struct workers *workers, const struct profile *profile)
{
    uint32_t busiest = 0;
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct member *member = &workers->members[id];
        uint64_t work_ns = member->cpu_ns - MIN(member->waste_ns, member->cpu_ns);
        busiest = work_ns > workers->most_work_ns ? id : busiest;
        workers->most_work_ns = MAX(workers->most_work_ns, work_ns);
    }
    if ((double)(workers->most_work_ns + workers->members[busiest].ready_ns) >
        SATURATED_SHARE * (double)(profile->to_ns - profile->from_ns))
        workers->saturated_thread = busiest;
}

void workers_init(struct workers *workers, const struct profile *profile)
{
    *workers = (struct workers){
        .teams = g_array_new(false, false, sizeof(struct team)),
        .members = g_new0(struct member, profile->threads->len),
        .is_team_code = g_new0(bool, profile->samples->len + 1),
    };
    add_up(workers, profile);
    form_teams(workers, profile);
    choose_workers(workers, profile);
    count_simultaneous(workers, profile);
    find_team_code(workers, profile);
    find_pipelines(workers, profile);
    find_busiest(workers, profile);
}

void workers_deinit(struct workers *workers)
{
    g_clear_pointer(&workers->teams, g_array_unref);
    g_free(workers->members);
    g_free(workers->is_team_code);
}
