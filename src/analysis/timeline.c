/* Tracks are written from the last span to the first, as the account meets the steps, so the span
 * at the end of a track is the state that its thread is in. Then they are turned round. */
#include "analysis/timeline.h"

#define SPAN_KIND_INFO(id, name, help) [SPAN_##id] = {name, help},
const struct span_kind_info span_kind_infos[SPAN_KIND_LIMIT] = {SPAN_KINDS(SPAN_KIND_INFO)};

struct pen {
    struct track *track;
    size_t capacity;
    bool is_alive;
    /* As in its nearest sample, since most short runs have none of their own. */
    bool spins;
};

struct scribe {
    const struct profile *profile;
    struct pen *threads;
    struct pen *cpus;
    uint8_t *wait_kinds; /* enum span_kind, by wait */
    uint32_t critical_thread;
};

static enum span_kind kind_of_wait(const struct wait *wait)
{
    if (wait->object->is_lock)
        return SPAN_LOCK;
    switch (wait->kind) {
    case WAIT_PIPE:
    case WAIT_SOCKET:
    case WAIT_POLL:
    case WAIT_FILE:
    case WAIT_PAGE_FAULT:
        return SPAN_IO;
    case WAIT_SLEEP:
        return SPAN_SLEEP;
    case WAIT_OTHER:
        return SPAN_OTHER;
    default:
        return SPAN_SIGNAL;
    }
}

static inline void append(struct pen *pen, struct span span)
{
    struct track *track = pen->track;
    if (track->count == pen->capacity) {
        pen->capacity = MAX(pen->capacity * 2, 8);
        track->spans = g_renew(struct span, track->spans, pen->capacity);
    }
    track->spans[track->count++] = span;
}

static inline struct span *current_span(const struct pen *pen)
{
    return &pen->track->spans[pen->track->count - 1];
}

static inline void add_to_cpu(struct scribe *scribe, uint32_t thread, struct span span,
                              uint64_t begin_ns)
{
    struct pen *pen = &scribe->cpus[span.other];
    span.other = thread;
    span.continues = false;
    if (pen->track->count)
        span.end_ns = MIN(span.end_ns, track_span_begin(pen->track, pen->track->count - 1));
    for (; span.end_ns > begin_ns; span.end_ns -= span.detail) {
        span.detail = (uint32_t)MIN(span.end_ns - begin_ns, UINT32_MAX);
        append(pen, span);
    }
}

/* The thread's current span begins at `time_ns`. An empty wait stays, for its wake. */
static inline void close_span(struct scribe *scribe, uint32_t thread, uint64_t time_ns)
{
    struct pen *pen = &scribe->threads[thread];
    if (!pen->is_alive)
        return;
    const struct span *span = current_span(pen);
    if (span_is_on_cpu(span))
        add_to_cpu(scribe, thread, *span, time_ns);
    if (span->end_ns == time_ns && (!span_is_wait(span) || span->continues))
        pen->track->count--;
    pen->track->begin_ns = time_ns;
}

/* Returns the part of the current span that is before `time_ns`. */
static struct span *cut_span(struct scribe *scribe, uint32_t thread, uint64_t time_ns)
{
    struct pen *pen = &scribe->threads[thread];
    struct span earlier = *current_span(pen);
    if (earlier.end_ns == time_ns)
        return current_span(pen);
    close_span(scribe, thread, time_ns);
    earlier.end_ns = time_ns;
    earlier.continues = true;
    append(pen, earlier);
    return current_span(pen);
}

static void meet_sample(struct scribe *scribe, const struct step *step, uint64_t time_ns)
{
    struct pen *pen = &scribe->threads[step->thread];
    pen->spins = profile_sample(scribe->profile, step->detail)->activity == ACTIVITY_SPIN;
    if (!pen->is_alive || !span_is_on_cpu(current_span(pen)))
        return;
    struct span *span =
        current_span(pen)->detail ? cut_span(scribe, step->thread, time_ns) : current_span(pen);
    span->kind = pen->spins ? SPAN_SPINNING : SPAN_RUNNING;
    span->detail = step->detail + 1;
}

static inline void meet_state(struct scribe *scribe, const struct step *step, uint64_t time_ns)
{
    struct pen *pen = &scribe->threads[step->thread];
    close_span(scribe, step->thread, time_ns);
    pen->is_alive = step->kind != STEP_BEGAN;
    struct span span = {time_ns, .kind = step->kind == STEP_READY ? SPAN_READY : SPAN_UNKNOWN,
                        .is_critical = step->thread == scribe->critical_thread};
    if (step->kind == STEP_RAN) {
        span.kind = pen->spins ? SPAN_SPINNING : SPAN_RUNNING;
        span.other = step->detail;
    } else if (step->kind == STEP_WAITED) {
        span.kind = scribe->wait_kinds[step->detail];
        span.detail = step->detail + 1;
        span.other = wait_seen_waker(profile_wait(scribe->profile, step->detail), step->other);
    }
    if (pen->is_alive)
        append(pen, span);
}

static void mark_critical(struct scribe *scribe, uint32_t thread, bool is_critical,
                          uint64_t time_ns)
{
    if (scribe->threads[thread].is_alive)
        cut_span(scribe, thread, time_ns)->is_critical = is_critical;
}

static void meet_step(void *context, const struct step *step, uint64_t time_ns,
                      uint32_t critical_thread)
{
    struct scribe *scribe = context;
    if (step->kind == STEP_SAMPLE)
        meet_sample(scribe, step, time_ns);
    else if (step->kind < STEP_SAMPLE)
        meet_state(scribe, step, time_ns);
    if (critical_thread == scribe->critical_thread)
        return;
    mark_critical(scribe, scribe->critical_thread, false, time_ns);
    mark_critical(scribe, critical_thread, true, time_ns);
    scribe->critical_thread = critical_thread;
}

static void turn_round(struct track *track)
{
    for (size_t i = 0; i < track->count / 2; i++) {
        struct span last = track->spans[track->count - 1 - i];
        track->spans[track->count - 1 - i] = track->spans[i];
        track->spans[i] = last;
    }
    track->spans = g_renew(struct span, track->spans, track->count);
}

static struct pen *create_pens(struct track *tracks, uint32_t count, bool are_cpus)
{
    struct pen *pens = g_new0(struct pen, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        tracks[i].is_cpu = are_cpus;
        pens[i].track = &tracks[i];
    }
    return pens;
}

static bool write_tracks(struct timeline *timeline, GError **error)
{
    const struct profile *profile = timeline->profile;
    g_autofree struct pen *threads = create_pens(timeline->threads, profile->threads->len, false);
    g_autofree struct pen *cpus = create_pens(timeline->cpus, timeline->cpu_limit, true);
    g_autofree uint8_t *wait_kinds = g_new(uint8_t, profile->waits->len + 1);
    for (uint32_t i = 0; i < profile->waits->len; i++)
        wait_kinds[i] = kind_of_wait(profile_wait(profile, i));

    struct scribe scribe = {profile, threads, cpus, wait_kinds};
    struct account account;
    bool is_read =
        account_init(&account, profile, &(struct step_observer){meet_step, &scribe}, error);
    account_deinit(&account);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        close_span(&scribe, id, profile->steps.begin_ns);
        turn_round(&timeline->threads[id]);
    }
    for (uint32_t cpu = 0; cpu < timeline->cpu_limit; cpu++)
        turn_round(&timeline->cpus[cpu]);
    return is_read;
}

struct timeline *timeline_create(const struct profile *profile, GError **error)
{
    struct timeline *timeline = g_new(struct timeline, 1);
    *timeline = (struct timeline){
        .profile = profile,
        .threads = g_new0(struct track, profile->threads->len),
        .cpus = g_new0(struct track, profile->busy_ns->len + 1),
        .cpu_limit = profile->busy_ns->len,
    };
    if (write_tracks(timeline, error))
        return timeline;
    timeline_destroy(timeline);
    return NULL;
}

void timeline_destroy(struct timeline *timeline)
{
    for (uint32_t id = 0; id < timeline->profile->threads->len; id++)
        g_free(timeline->threads[id].spans);
    for (uint32_t cpu = 0; cpu < timeline->cpu_limit; cpu++)
        g_free(timeline->cpus[cpu].spans);
    g_free(timeline->threads);
    g_free(timeline->cpus);
    g_free(timeline);
}

size_t track_find(const struct track *track, uint64_t time_ns)
{
    size_t low = 0;
    for (size_t high = track->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (track->spans[middle].end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
