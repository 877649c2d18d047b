#include "query/explore/episode.h"

enum {
    /* More arrows than this hide the lanes. */
    ARROW_LIMIT = 300,
    /* Among this many spans there are more wakes than that, or none that a pixel could show. */
    SEARCHED_SPAN_LIMIT = 50000,
};

/* The span of the track that holds the instant, or NULL. */
static const struct span *span_at(const struct track *track, uint64_t time_ns)
{
    size_t index = track_find(track, time_ns);
    return index < track->count && track_span_begin(track, index) <= time_ns ? &track->spans[index]
                                                                             : NULL;
}

static uint32_t choose_thread(const struct lanes *lanes, const struct lane *lane, uint64_t time_ns)
{
    uint32_t thread = 0;
    unsigned best_kind = SPAN_KIND_LIMIT;
    for (uint32_t i = 0; i < lane->tracks->len; i++) {
        const struct track *track = lane->tracks->pdata[i];
        const struct span *span = span_at(track, time_ns);
        if (!span || span->kind >= best_kind ||
            (lane->sort == LANE_CRITICAL && !span->is_critical) ||
            (track->is_cpu && !lanes->keeps_thread[span->other]))
            continue;
        best_kind = span->kind;
        thread = track->is_cpu ? span->other : (uint32_t)(track - lanes->timeline->threads);
    }
    return thread;
}

bool episode_find(const struct lanes *lanes, const struct lane *lane, uint64_t time_ns,
                  struct episode *episode)
{
    const struct profile *profile = lanes->timeline->profile;
    uint32_t thread = choose_thread(lanes, lane, time_ns);
    const struct track *track = &lanes->timeline->threads[thread];
    const struct span *span = span_at(track, time_ns);
    if (!span)
        return false;
    const struct span *first = span;
    const struct span *last = span;
    while (first > track->spans && first[-1].continues)
        first--;
    while (last->continues && last + 1 < track->spans + track->count)
        last++;
    *episode = (struct episode){thread, track_span_begin(track, (size_t)(first - track->spans)),
                                last->end_ns, span};
    if (span_is_wait(span))
        episode->wait = profile_wait(profile, span->detail - 1);
    else if (span_is_on_cpu(span) && span->detail)
        episode->sample = profile_sample(profile, span->detail - 1);
    return true;
}

struct wake_search {
    const struct lane_list *list;
    struct lane_window window;
    GArray *arrows;
    size_t searched_count;
};

/* False once there are too many. */
static bool add_wakes(struct wake_search *search, const struct track *track, uint32_t row)
{
    for (size_t i = track_find(track, search->window.from_ns);
         i < track->count && track->spans[i].end_ns < search->window.to_ns; i++) {
        const struct span *span = &track->spans[i];
        if (++search->searched_count > SEARCHED_SPAN_LIMIT || search->arrows->len > ARROW_LIMIT)
            return false;
        if (!span_is_wait(span) || span->continues)
            continue;
        struct wake_arrow arrow = {span->end_ns, search->list->thread_rows[span->other], row};
        if (arrow.from_row != NO_ROW && arrow.from_row != row)
            g_array_append_val(search->arrows, arrow);
    }
    return true;
}

GArray *episode_find_wakes(const struct lanes *lanes, const struct lane_list *list, uint32_t first,
                           uint32_t count, struct lane_window window)
{
    g_autoptr(GArray) arrows = g_array_new(false, false, sizeof(struct wake_arrow));
    struct wake_search search = {list, window, arrows};
    for (uint32_t id = 1; id < lanes->timeline->profile->threads->len; id++) {
        uint32_t row = list->thread_rows[id];
        if (row != NO_ROW && row >= first && row - first < count &&
            !add_wakes(&search, &lanes->timeline->threads[id], row))
            return NULL;
    }
    return g_steal_pointer(&arrows);
}
