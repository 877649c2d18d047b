#include "query/explore/lane.h"

#include <math.h>

enum {
    /* Going through fewer spans than this takes a fraction of a millisecond. */
    BINNED_SPAN_COUNT = 1 << 15,
    SPANS_PER_BIN = 32,
    BIN_LIMIT = 1 << 17, /* 10 MB */
    /* All tracks are entered for this many borders at a time, which stay in the processor's cache.
     */
    SLICE_BORDERS = 1 << 11,
};

/* For each channel, the time up to some border. */
struct lane_sums {
    int64_t time_ns[CHANNEL_LIMIT];
};

/* The time in a channel is the sum, over spans, of the time since each began less that since it
 * ended. So a span counts at the borders after its two ends alone, however long it is. */
struct ledger {
    uint64_t from_ns;
    uint64_t to_ns;
    uint32_t count; /* of stretches between borders */
    double per_ns;
    struct ledger_entry {
        int64_t open_spans;
        int64_t offset_ns;
    } (*entries)[CHANNEL_LIMIT];
};

void lane_init(struct lane *lane, enum lane_sort sort, uint32_t number, char *label,
               uint64_t end_ns)
{
    *lane = (struct lane){
        sort, number, label, .capacity = 1, .tracks = g_ptr_array_new(), .end_ns = end_ns};
}

void lane_deinit(struct lane *lane)
{
    g_free(lane->label);
    g_clear_pointer(&lane->tracks, g_ptr_array_unref);
    g_free(lane->bins);
}

void lane_add_track(struct lane *lane, const struct track *track)
{
    g_ptr_array_add(lane->tracks, (void *)track);
    lane->span_count += track->count;
}

/* The times are from the ledger's beginning. */
static inline void enter(const struct ledger *ledger, unsigned channel, int64_t begin_ns,
                         int64_t end_ns)
{
    struct ledger_entry *begin =
        &ledger->entries[(int64_t)((double)begin_ns * ledger->per_ns)][channel];
    struct ledger_entry *end =
        &ledger->entries[(int64_t)((double)end_ns * ledger->per_ns)][channel];
    begin->open_spans++;
    begin->offset_ns -= begin_ns;
    end->open_spans--;
    end->offset_ns += end_ns;
}

/* Enters the spans from `first` that begin before `until_ns`. Returns the index after them. */
static size_t enter_track(const struct ledger *ledger, const struct lane *lane,
                          const struct track *track, size_t first, uint64_t until_ns)
{
    bool marks_critical = lane->sort >= LANE_CPU;
    for (size_t i = first; i < track->count; i++) {
        const struct span *span = &track->spans[i];
        uint64_t begin_ns = MAX(track_span_begin(track, i), ledger->from_ns);
        if (begin_ns >= until_ns)
            return i;
        if ((lane->sort == LANE_CRITICAL && !span->is_critical) ||
            (lane->sort == LANE_ALL && span_is_wait(span)) ||
            (track->is_cpu && !lane->keeps_thread[span->other]))
            continue;
        int64_t begin = (int64_t)(begin_ns - ledger->from_ns);
        int64_t end = (int64_t)(MIN(span->end_ns, ledger->to_ns) - ledger->from_ns);
        enter(ledger, span->kind, begin, end);
        if (span->is_critical && marks_critical)
            enter(ledger, CHANNEL_CRITICAL, begin, end);
    }
    return track->count;
}

static void enter_tracks(const struct ledger *ledger, const struct lane *lane)
{
    g_autofree size_t *next = g_new(size_t, lane->tracks->len + 1);
    for (uint32_t i = 0; i < lane->tracks->len; i++)
        next[i] = track_find(lane->tracks->pdata[i], ledger->from_ns);
    uint64_t slice_ns = (ledger->to_ns - ledger->from_ns) / (ledger->count / SLICE_BORDERS + 1) + 1;
    for (uint64_t until_ns = ledger->from_ns; until_ns < ledger->to_ns;) {
        until_ns = MIN(until_ns + slice_ns, ledger->to_ns);
        for (uint32_t i = 0; i < lane->tracks->len; i++)
            next[i] = enter_track(ledger, lane, lane->tracks->pdata[i], next[i], until_ns);
    }
}

/* The sums at `count` + 1 evenly spaced borders. */
static struct lane_sums *sum_spans(const struct lane *lane, uint64_t from_ns, uint64_t to_ns,
                                   uint32_t count)
{
    struct ledger ledger = {from_ns, to_ns, count, count / (double)(to_ns - from_ns),
                            g_malloc0_n(count + 1, sizeof *ledger.entries)};
    enter_tracks(&ledger, lane);

    struct lane_sums *sums = g_new(struct lane_sums, count + 1);
    sums[0] = (struct lane_sums){0};
    struct ledger_entry running[CHANNEL_LIMIT] = {0};
    for (uint32_t i = 0; i < count; i++) {
        int64_t border_ns = llround((i + 1) / ledger.per_ns);
        for (unsigned channel = 0; channel < CHANNEL_LIMIT; channel++) {
            running[channel].open_spans += ledger.entries[i][channel].open_spans;
            running[channel].offset_ns += ledger.entries[i][channel].offset_ns;
            sums[i + 1].time_ns[channel] =
                running[channel].open_spans * border_ns + running[channel].offset_ns;
        }
    }
    g_free(ledger.entries);
    return sums;
}

/* What runs or is ready is to the scale of the CPUs. A pool's waiters share what height is left,
 * or thousands of them would hide its few workers. */
static void draw_pixel(const struct lane *lane, const struct lane_sums *before,
                       const struct lane_sums *after, double length_ns, uint8_t *pixel)
{
    double shares[CHANNEL_LIMIT];
    double waiting = 0;
    for (unsigned channel = 0; channel < CHANNEL_LIMIT; channel++) {
        int64_t time_ns = after->time_ns[channel] - before->time_ns[channel];
        shares[channel] = time_ns > 0 ? (double)time_ns / length_ns : 0;
        waiting += channel > SPAN_READY && channel < SPAN_KIND_LIMIT ? shares[channel] : 0;
    }
    int left = FULL_HEIGHT;
    double scale = (double)FULL_HEIGHT / lane->capacity;
    for (unsigned kind = 0; kind < SPAN_KIND_LIMIT; kind++) {
        if (kind == SPAN_READY + 1 && lane->tracks->len > 1 && lane->sort != LANE_CRITICAL)
            scale = waiting > 0 ? left / waiting : 0;
        int height = shares[kind] > 0 ? (int)MIN(shares[kind] * scale + 0.5, FULL_HEIGHT) ?: 1 : 0;
        pixel[kind] = (uint8_t)MIN(height, left);
        left -= pixel[kind];
    }
    pixel[CHANNEL_CRITICAL] = (uint8_t)(MIN(shares[CHANNEL_CRITICAL], 1) * FULL_HEIGHT);
}

/* A pixel's edges move to the nearest borders of bins, so by half a pixel at most. */
static void draw_from_bins(struct lane *lane, struct lane_window window, uint32_t bin_count,
                           uint8_t *pixels)
{
    if (!lane->bins)
        lane->bins = sum_spans(lane, 0, lane->end_ns, bin_count);
    double bin_ns = (double)lane->end_ns / bin_count;
    double pixel_ns = (double)(window.to_ns - window.from_ns) / window.width;
    for (uint32_t x = 0; x < window.width; x++) {
        double begin_ns = (double)window.from_ns + x * pixel_ns;
        double first = round(begin_ns / bin_ns);
        double last = round((begin_ns + pixel_ns) / bin_ns);
        draw_pixel(lane, &lane->bins[(uint32_t)MIN(first, bin_count)],
                   &lane->bins[(uint32_t)MIN(last, bin_count)], MAX(last - first, 1) * bin_ns,
                   pixels + (size_t)x * CHANNEL_LIMIT);
    }
}

void lane_draw_once(const struct lane *lane, struct lane_window window, uint8_t *pixels)
{
    double pixel_ns = (double)(window.to_ns - window.from_ns) / window.width;
    g_autofree struct lane_sums *sums = sum_spans(lane, window.from_ns, window.to_ns, window.width);
    for (uint32_t x = 0; x < window.width; x++)
        draw_pixel(lane, &sums[x], &sums[x + 1], pixel_ns, pixels + (size_t)x * CHANNEL_LIMIT);
}

void lane_draw(struct lane *lane, struct lane_window window, uint8_t *pixels)
{
    double pixel_ns = (double)(window.to_ns - window.from_ns) / window.width;
    uint32_t bin_count = (uint32_t)MIN(lane->span_count / SPANS_PER_BIN, BIN_LIMIT);
    if (lane->span_count >= BINNED_SPAN_COUNT && pixel_ns * bin_count > (double)lane->end_ns)
        draw_from_bins(lane, window, bin_count, pixels);
    else
        lane_draw_once(lane, window, pixels);
}
