#include "model/bookmarks.h"

enum {
    /* These take a few milliseconds to read. */
    LEAST_SPACING = 1 << 15,
    /* A thread takes about 200 bytes a bookmark, so they all take about 2 bytes an event. */
    SPACING_PER_THREAD = 100,
};

/* An interval, or a time of being ready, that began before the bookmark before its end. */
struct straddler {
    struct interval interval;
    bool is_arrival;
    bool was_preempted;
    union {
        struct wait_cause cause;
        struct event_record event;
    };
};

struct bookmarks {
    GArray *marks;
    GArray *straddlers; /* in the order of their ends */
    struct state_listener listener;
    uint64_t border_ns; /* just after the last bookmark */
    uint64_t events_since;
};

static void clear_bookmark(void *bookmark)
{
    g_array_unref(((struct bookmark *)bookmark)->states);
}

struct bookmarks *bookmarks_create(struct state_listener listener)
{
    struct bookmarks *bookmarks = g_new(struct bookmarks, 1);
    *bookmarks = (struct bookmarks){g_array_new(false, false, sizeof(struct bookmark)),
                                    g_array_new(false, false, sizeof(struct straddler)), listener};
    g_array_set_clear_func(bookmarks->marks, clear_bookmark);
    return bookmarks;
}

void bookmarks_destroy(struct bookmarks *bookmarks)
{
    g_array_unref(bookmarks->marks);
    g_array_unref(bookmarks->straddlers);
    g_free(bookmarks);
}

static void note_interval(void *context, const struct interval *interval)
{
    const struct bookmarks *bookmarks = context;
    if (G_UNLIKELY(interval->begin_ns < bookmarks->border_ns)) {
        struct straddler straddler = {*interval, .cause = *interval->cause};
        g_array_append_val(bookmarks->straddlers, straddler);
    }
    bookmarks->listener.on_interval(bookmarks->listener.context, interval);
}

static void pass_birth(void *context, uint32_t thread, uint64_t time_ns)
{
    const struct bookmarks *bookmarks = context;
    bookmarks->listener.on_birth(bookmarks->listener.context, thread, time_ns);
}

static void note_arrival(void *context, uint32_t thread, uint64_t ready_ns, bool was_preempted,
                         const struct event_record *event)
{
    const struct bookmarks *bookmarks = context;
    if (G_UNLIKELY(ready_ns < bookmarks->border_ns)) {
        struct straddler straddler = {
            {.begin_ns = ready_ns, .thread = thread}, true, was_preempted, .event = *event};
        g_array_append_val(bookmarks->straddlers, straddler);
    }
    bookmarks->listener.on_arrival(bookmarks->listener.context, thread, ready_ns, was_preempted,
                                   event);
}

struct state_listener bookmarks_listener(struct bookmarks *bookmarks)
{
    return (struct state_listener){note_interval, pass_birth, note_arrival, bookmarks};
}

void bookmarks_offer(struct bookmarks *bookmarks, const struct states *states,
                     struct bookmark place, size_t event_count)
{
    uint64_t spacing = MAX(LEAST_SPACING, (uint64_t)SPACING_PER_THREAD * states_count(states));
    if (bookmarks->events_since >= spacing && !states_in_gap(states)) {
        place.states = states_save(states);
        place.next_straddler = bookmarks->straddlers->len;
        g_array_append_val(bookmarks->marks, place);
        bookmarks->border_ns = place.time_ns + 1;
        bookmarks->events_since = 0;
    }
    bookmarks->events_since += event_count;
}

static uint32_t count_before(const struct bookmarks *bookmarks, uint64_t time_ns)
{
    uint32_t count = 0;
    while (count < bookmarks->marks->len &&
           g_array_index(bookmarks->marks, struct bookmark, count).time_ns < time_ns)
        count++;
    return count;
}

const struct bookmark *bookmarks_before(const struct bookmarks *bookmarks, uint64_t time_ns)
{
    uint32_t count = count_before(bookmarks, time_ns);
    return count ? &g_array_index(bookmarks->marks, struct bookmark, count - 1) : NULL;
}

const struct bookmark *bookmarks_after(const struct bookmarks *bookmarks, uint64_t time_ns)
{
    uint32_t count = count_before(bookmarks, time_ns);
    return count < bookmarks->marks->len ? &g_array_index(bookmarks->marks, struct bookmark, count)
                                         : NULL;
}

void bookmarks_finish(const struct bookmarks *bookmarks, const struct bookmark *bookmark,
                      struct state_listener listener)
{
    for (uint32_t i = bookmark->next_straddler; i < bookmarks->straddlers->len; i++) {
        const struct straddler *straddler =
            &g_array_index(bookmarks->straddlers, struct straddler, i);
        struct interval interval = straddler->interval;
        interval.cause = &straddler->cause;
        if (interval.begin_ns > bookmark->time_ns)
            continue;
        if (straddler->is_arrival)
            listener.on_arrival(listener.context, interval.thread, interval.begin_ns,
                                straddler->was_preempted, &straddler->event);
        else
            listener.on_interval(listener.context, &interval);
    }
}
