#include "collect/watcher.h"

#include "base/units.h"
#include "collect/user/samples.h"
#include "ingest/accesses.h"
#include "ingest/regions.h"

#define WATCH_NS NS_PER_MS
/* A line or a thread whose last sample is older than this has gone on to something else. */
#define RECENT_NS (20 * NS_PER_MS)
/* The rest after a line's first watch doubles with each, since they seldom bring news. */
#define FIRST_REST_NS (40 * NS_PER_MS)
#define REST_DOUBLINGS 5
/* Watching may take this much at once, and this part of the time that passes. */
#define FREE_NS (2500 * NS_PER_US)
#define BUDGET_DIVISOR 1000
/* A thread that has had a watchpoint no longer shares its perf events with its siblings, which
 * makes each of its switches dearer by microseconds. So it has to run this long between two. */
#define LEAST_RUN_NS NS_PER_MS

struct scene {
    struct watcher *watcher;
    struct ingest *ingest;
    struct thread *thread;
};

static void on_outcome(void *context, const struct watch_outcome *outcome)
{
    const struct scene *scene = context;
    struct watch_report report = {outcome->word, outcome->interval_ns, outcome->cpu,
                                  .copy = &outcome->copy};
    if (outcome->interval_ns) {
        report.stack =
            samples_add_stack(scene->ingest, scene->thread->process, &outcome->copy, true);
        scene->watcher->spent_ns += WATCH_HIT_COUNT * scene->watcher->hit_ns;
    }
    accesses_add_watched(scene->ingest, scene->thread, &report);
}

void watcher_deinit(struct watcher *watcher)
{
    for (size_t i = 0; watcher->due_ns && i < watcher->count; i++)
        watchpoints_deinit(&watcher->threads[i].watchpoints);
    watcher->due_ns = 0;
}

static void end_watch(struct watcher *watcher, struct ingest *ingest)
{
    for (size_t i = 0; i < watcher->count && !ingest->is_paused; i++) {
        const struct watched_thread *watched = &watcher->threads[i];
        struct scene scene = {watcher, ingest, tasks_find_thread(ingest, watched->key)};
        if (scene.thread && watched->watchpoints.ring.header)
            watchpoints_collect(&watched->watchpoints, watcher->hit_ns, on_outcome, &scene);
    }
    watcher_deinit(watcher);
}

static void begin_watch(struct watcher *watcher, struct ingest *ingest)
{
    for (size_t i = 0; i < watcher->count; i++) {
        struct watched_thread *watched = &watcher->threads[i];
        const struct thread *thread = tasks_find_thread(ingest, watched->key);
        uint64_t address = watched->line + (watcher->is_second_half ? CACHE_LINE_BYTES / 2 : 0);
        watched->watchpoints = (struct watchpoints){.fds = {-1, -1, -1, -1}};
        if (thread && !watchpoints_init(&watched->watchpoints, (pid_t)thread->tid, address,
                                        watcher->sees_reads))
            watchpoints_deinit(&watched->watchpoints);
    }
    watcher->due_ns = watcher->count ? monotonic_ns() + WATCH_NS : 0;
}

static bool is_chosen(const struct watcher *watcher, const struct thread *thread)
{
    for (size_t i = 0; i < watcher->count; i++) {
        if (watcher->threads[i].key == thread->key)
            return true;
    }
    return false;
}

/* On a line that is written, any other use is news. On one that is only read, a write is, by any
 * thread but a lone reader. */
static bool may_bring_news(const struct warm_line *line, const struct thread *thread)
{
    uint64_t user = warm_line_user(thread->id);
    return thread->sampled_ns >= thread->block_count * LEAST_RUN_NS &&
           (line->is_written ? !(line->users & user) : line->users != user);
}

static void choose_threads(struct watcher *watcher, struct ingest *ingest,
                           const struct warm_line *line, struct process *process)
{
    watcher->count = 0;
    for (size_t i = 0; i < RECENT_SAMPLE_COUNT && watcher->count < WATCHED_THREAD_LIMIT; i++) {
        size_t place = watcher->turn++ % RECENT_SAMPLE_COUNT;
        if (ingest->heat.recent_samples[place].time_ns + RECENT_NS < ingest->now_ns)
            continue;
        struct thread *thread =
            tasks_find_thread(ingest, ingest->heat.recent_samples[place].thread);
        if (!thread || !thread->tid || is_chosen(watcher, thread) || !may_bring_news(line, thread))
            continue;
        uint64_t address = regions_translate(ingest, process, line->address, thread->process);
        if (address)
            watcher->threads[watcher->count++] = (struct watched_thread){thread->key, address};
    }
}

static bool has_watchpoints(struct watcher *watcher)
{
    if (!watcher->has_tried)
        watcher->hit_ns = watchpoints_time_hit();
    watcher->has_tried = true;
    return watcher->hit_ns;
}

static void watch_next_line(struct watcher *watcher, struct ingest *ingest)
{
    struct warm_line *line = g_steal_pointer(&ingest->heat.to_watch);
    const struct thread *staller = line ? tasks_find_thread(ingest, line->staller) : NULL;
    if (!staller || line->stalled_ns + RECENT_NS < ingest->now_ns ||
        watcher->spent_ns > FREE_NS + ingest_time(ingest) / BUDGET_DIVISOR)
        return;
    choose_threads(watcher, ingest, line, staller->process);
    /* With more threads than one watch takes, the next is for others. */
    line->watch_count += watcher->count < WATCHED_THREAD_LIMIT || line->watch_count == 0;
    line->next_watch_ns =
        ingest->now_ns + (FIRST_REST_NS << MIN(line->watch_count - 1, REST_DOUBLINGS));
    watcher->sees_reads = line->is_written;
    watcher->is_second_half = false;
    if (watcher->count && has_watchpoints(watcher))
        begin_watch(watcher, ingest);
}

void watcher_advance(struct watcher *watcher, struct ingest *ingest)
{
    bool is_watching = watcher->due_ns;
    if (is_watching ? monotonic_ns() < watcher->due_ns
                    : !ingest->heat.to_watch || ingest->is_paused ||
                          (watcher->has_tried && !watcher->hit_ns))
        return;
    uint64_t begin_ns = own_cpu_time_ns();
    if (is_watching)
        end_watch(watcher, ingest);
    if (!is_watching) {
        watch_next_line(watcher, ingest);
    } else if (!watcher->is_second_half) {
        watcher->is_second_half = true;
        begin_watch(watcher, ingest);
    }
    /* The recorder waits for each interrupt that it sends a thread, so the thread loses as much. */
    watcher->spent_ns += 2 * (own_cpu_time_ns() - begin_ns);
}
