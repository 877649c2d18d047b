/* Places in a recording from which reading can begin, and at which it can stop, so that a short
 * range of time costs no more than its own events. They are noted while all of it is read once. */
#pragma once

#include <glib.h>

#include "model/states.h"

/* Just before a chunk of events, and never inside a gap. */
struct bookmark {
    uint64_t chunk_count; /* of events, before it */
    uint64_t time_ns;     /* of the last event before it */
    GArray *states;
    uint32_t next_straddler;
};

/* What it notes is also told to `listener`. */
struct bookmarks *bookmarks_create(struct state_listener listener);
void bookmarks_destroy(struct bookmarks *bookmarks);
/* For the states that are to be noted. */
struct state_listener bookmarks_listener(struct bookmarks *bookmarks);
/* Call it before each chunk, which has `event_count` events. */
void bookmarks_offer(struct bookmarks *bookmarks, const struct states *states,
                     struct bookmark place, size_t event_count);

/* The last that no event of `time_ns` precedes, and the first that all earlier ones do; or NULL. */
const struct bookmark *bookmarks_before(const struct bookmarks *bookmarks, uint64_t time_ns);
const struct bookmark *bookmarks_after(const struct bookmarks *bookmarks, uint64_t time_ns);

/* Tells `listener` how the states that last beyond `bookmark` end, as reading on would. */
void bookmarks_finish(const struct bookmarks *bookmarks, const struct bookmark *bookmark,
                      struct state_listener listener);
