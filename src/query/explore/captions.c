#include "query/explore/captions.h"

#include "model/stacks.h"

enum {
    LEAST_WIDTH = 40, /* in pixels */
    /* With more spans than pixels, few are that wide, and looking for them would take long. */
    SPANS_PER_PIXEL = 1,
};

static const char *text_of(const struct lanes *lanes, const struct track *track,
                           const struct span *span)
{
    const struct profile *profile = lanes->timeline->profile;
    if (track->is_cpu)
        return lanes->keeps_thread[span->other] ? lanes->threads[span->other].label : NULL;
    if (span_is_wait(span))
        return profile_wait(profile, span->detail - 1)->object->name;
    if (!span_is_on_cpu(span) || !span->detail)
        return NULL;
    const struct frame *frame =
        stack_user_frame(&profile->code, profile_sample(profile, span->detail - 1)->stack);
    return frame ? frame->function->plain : NULL;
}

static void add_if_wide(GArray *captions, struct caption caption, struct lane_window window)
{
    uint64_t least_ns = (window.to_ns - window.from_ns) / window.width * LEAST_WIDTH;
    if (caption.text && caption.end_ns - caption.begin_ns >= least_ns)
        g_array_append_val(captions, caption);
}

GArray *captions_find(const struct lanes *lanes, const struct lane *lane, struct lane_window window)
{
    GArray *captions = g_array_new(false, false, sizeof(struct caption));
    if (lane->sort != LANE_THREAD && (lane->sort != LANE_CPU || lane->tracks->len == 0))
        return captions;
    const struct track *track = lane->tracks->pdata[0];
    size_t first = track_find(track, window.from_ns);
    size_t end = MIN(track_find(track, window.to_ns) + 1, track->count);
    if (end - first > (size_t)window.width * SPANS_PER_PIXEL)
        return captions;
    struct caption last = {0};
    for (size_t i = first; i < end; i++) {
        const struct span *span = &track->spans[i];
        struct caption next = {track_span_begin(track, i), span->end_ns, span->kind,
                               text_of(lanes, track, span)};
        if (next.text == last.text && next.begin_ns == last.end_ns)
            next.begin_ns = last.begin_ns;
        else
            add_if_wide(captions, last, window);
        last = next;
    }
    add_if_wide(captions, last, window);
    return captions;
}
