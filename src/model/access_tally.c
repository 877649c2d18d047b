#include "model/access_tally.h"

#include "base/order.h"
#include "base/units.h"

/* Fetching a line from another core takes up to 0.3 µs, so one that is used less often than this
 * cannot cost another thread a tenth of its time. */
#define BUSY_INTERVAL_NS (3 * NS_PER_US)

enum {
    /* No core has a larger cache of its own. */
    FAR_LEAP_BYTES = 2 << 20,
    /* Every core's holds this many. The limit is no higher because a walk that goes round and round
     * draws some lines twice, however many there are. */
    CACHED_LINE_COUNT = (256 << 10) / CACHE_LINE_BYTES,
    DRAW_SIZE = 512,
    /* The heap and the mapped memory lie terabytes apart, which is no part of what is used. */
    GAP_BETWEEN_MAPPINGS = 1 << 30,
};

/* The way of one thread's instruction through memory. */
struct walk {
    struct spot *range;
    uint64_t count;
    uint64_t last;
    bool rose;
};

struct access_tally {
    struct profile *profile;
    GArray *sample_counts; /* by thread */
    /* The event that the next accesses belong to. */
    uint32_t thread;
    uint64_t time_ns;
    uint32_t sample;
    uint64_t weight_ns;
    bool is_busy_watch;

    struct pair_map shapes;
    struct pair_map sums;
    struct pair_map users;
    struct pair_map ranges;
    struct pair_map walk_numbers;
    GArray *walks;
    GPtrArray *draws;     /* by range: the lines of its latest stalls */
    struct pair_map eras; /* by process and line: how often it has become another object's */
    struct pair_map era_ends;
};

struct access_tally *access_tally_create(struct profile *profile)
{
    struct access_tally *tally = g_new0(struct access_tally, 1);
    tally->profile = profile;
    tally->sample_counts = g_array_new(false, true, sizeof(uint64_t));
    tally->walks = g_array_new(false, true, sizeof(struct walk));
    tally->draws = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    return tally;
}

void access_tally_destroy(struct access_tally *tally)
{
    g_array_unref(tally->sample_counts);
    g_array_unref(tally->walks);
    g_ptr_array_unref(tally->draws);
    pair_map_deinit(&tally->eras);
    pair_map_deinit(&tally->era_ends);
    pair_map_deinit(&tally->shapes);
    pair_map_deinit(&tally->sums);
    pair_map_deinit(&tally->users);
    pair_map_deinit(&tally->ranges);
    pair_map_deinit(&tally->walk_numbers);
    g_free(tally);
}

void access_tally_add_sample(struct access_tally *tally, const struct event_record *event,
                             uint32_t index)
{
    if (event->thread >= tally->sample_counts->len)
        g_array_set_size(tally->sample_counts, event->thread + 1);
    g_array_index(tally->sample_counts, uint64_t, event->thread)++;
    tally->thread = event->thread;
    tally->time_ns = event->time_ns;
    tally->sample = index + 1;
    tally->weight_ns = event->amount;
}

static uint32_t find_user(struct access_tally *tally, const struct event_record *event)
{
    GArray *users = tally->profile->accesses.users;
    uint64_t address = event->address - event->address % CACHE_LINE_BYTES;
    uint32_t process = profile_thread(tally->profile, event->thread)->process;
    uint64_t era = pair_map_get(&tally->eras, process, address);
    if (event->kind == EVENT_ACCESS && event->flags & ACCESS_RENEWED) {
        pair_map_set(&tally->era_ends, era << 32 | process, address, MAX(event->time_ns, 1));
        pair_map_set(&tally->eras, process, address, ++era);
    }
    uint32_t index = pair_map_number(&tally->users, era << 32 | event->thread, address) - 1;
    if (index == users->len)
        g_array_append_vals(users, &(struct line_user){event->thread, address, (uint32_t)era}, 1);
    return index;
}

void access_tally_add_watch(struct access_tally *tally, const struct event_record *event)
{
    uint32_t index = find_user(tally, event);
    struct line_user *user = accesses_user(&tally->profile->accesses, index);
    size_t word = event->address % CACHE_LINE_BYTES / WATCHED_BYTES;
    tally->thread = event->thread;
    tally->time_ns = event->time_ns;
    tally->sample = 0;
    tally->is_busy_watch = event->amount && event->amount <= BUSY_INTERVAL_NS;
    user->watch_counts[word]++;
    user->busy_counts[word] += tally->is_busy_watch;
}

static void leap(struct walk *walk, uint64_t address)
{
    struct spot *range = walk->range;
    bool rises = address > walk->last;
    if (walk->count++ >= 2) {
        range->leap_count++;
        range->far_count += (rises ? address - walk->last : walk->last - address) >= FAR_LEAP_BYTES;
        range->turn_count += rises != walk->rose;
    }
    walk->rose = rises;
    walk->last = address;
}

static int compare_lines(const void *first, const void *second)
{
    return compare_numbers(*(const uint64_t *)first, *(const uint64_t *)second);
}

/* The lines that are drawn once and twice tell how many were never drawn, as in counting species.
 * Unlike the number of all repeats, that holds however hot a few of them are. */
static void count_draw(struct spot *range, GArray *draw)
{
    g_array_sort(draw, compare_lines);
    const uint64_t *lines = (const uint64_t *)draw->data;
    uint64_t once = 0;
    uint64_t twice = 0;
    uint64_t span = 0;
    for (guint first = 0, end = 0; first < draw->len; first = end) {
        while (end < draw->len && lines[end] == lines[first])
            end++;
        uint64_t gap = first ? (lines[first] - lines[first - 1]) * CACHE_LINE_BYTES : 0;
        span += gap < GAP_BETWEEN_MAPPINGS ? gap : CACHE_LINE_BYTES;
        once += end - first == 1;
        twice += end - first == 2;
    }
    if (twice <= 1 || once * once / (2 * (twice - 1)) >= CACHED_LINE_COUNT)
        range->cold_count += once;
    range->span = MAX(range->span, span);
    g_array_set_size(draw, 0);
}

static void add_to_draw(struct access_tally *tally, struct spot *range, uint64_t address)
{
    GArray *draw = tally->draws->pdata[range->id];
    uint64_t line = address / CACHE_LINE_BYTES;
    if (g_array_append_val(draw, line)->len == DRAW_SIZE)
        count_draw(range, draw);
}

static struct spot *follow_walk(struct access_tally *tally, const struct event_record *event)
{
    struct profile *profile = tally->profile;
    uint32_t location = code_stack(&profile->code, event->stack)->location;
    uint32_t number = pair_map_number(&tally->walk_numbers, event->thread, location);
    g_array_set_size(tally->walks, tally->walk_numbers.count);
    struct walk *walk = &g_array_index(tally->walks, struct walk, number - 1);
    if (!walk->range) {
        uint64_t id = pair_map_get(&tally->ranges, location, 0);
        walk->range =
            id ? profile->accesses.spots->pdata[id - 1] : accesses_add_spot(&profile->accesses);
        pair_map_set(&tally->ranges, location, 0, walk->range->id + 1);
        if (!id)
            g_ptr_array_add(tally->draws, g_array_new(false, false, sizeof(uint64_t)));
    }
    add_to_draw(tally, walk->range, event->address);
    walk->range->is_sequential |= event->flags & ACCESS_SEQUENTIAL;
    leap(walk, event->address);
    return walk->range;
}

static uint32_t find_sum(struct access_tally *tally, const struct event_record *event,
                         uint32_t usage)
{
    struct access_sum first = {
        .usage = usage,
        .stack = event->stack,
        .sample = event->flags & ACCESS_STALLS ? tally->sample : 0,
        .user = event->flags & ACCESS_HOT ? find_user(tally, event) : NO_USER,
        .flags = event->flags & (ACCESS_WRITES | ACCESS_WATCHED),
        .size = (uint32_t)MIN(event->amount, CACHE_LINE_BYTES),
        .address = event->flags & ACCESS_HOT ? event->address : 0,
    };
    uint64_t shape = pair_map_number(&tally->shapes, (uint64_t)usage << 32 | first.stack,
                                     (uint64_t)first.sample << 32 | first.flags << 8 | first.size);
    GArray *sums = tally->profile->accesses.sums;
    uint32_t index = pair_map_number(&tally->sums, shape,
                                     (uint64_t)first.user * CACHE_LINE_BYTES +
                                         first.address % CACHE_LINE_BYTES) -
                     1;
    if (index == sums->len)
        g_array_append_val(sums, first);
    return index;
}

/* Returns how many samples ago the last one was. */
static uint16_t add_sighting(const struct access_tally *tally, struct line_user *user)
{
    uint64_t now = g_array_index(tally->sample_counts, uint64_t, user->thread);
    uint64_t gap = user->sighting_count ? now - user->last_sample : UINT16_MAX;
    if (gap > 0 && user->sighting_count)
        user->gap_counts[MIN(gap, GAP_CLASS_COUNT) - 1]++;
    user->sighting_count += gap > 0;
    user->first_sample = user->first_sample ?: now;
    user->last_sample = now;
    return (uint16_t)MIN(gap, UINT16_MAX);
}

struct step access_tally_add_access(struct access_tally *tally, const struct event_record *event,
                                    uint32_t usage)
{
    struct step step = {.thread = event->thread, .kind = STEP_NONE};
    bool is_watched = event->flags & ACCESS_WATCHED;
    if (event->thread != tally->thread || event->time_ns != tally->time_ns ||
        !(is_watched ? tally->is_busy_watch : tally->sample))
        return step;
    step.detail = find_sum(tally, event, usage);
    struct accesses *accesses = &tally->profile->accesses;
    struct access_sum *sum = accesses_sum(accesses, step.detail);
    sum->count++;
    sum->last_ns = event->time_ns;
    if (sum->sample) {
        sum->stall_ns += tally->weight_ns;
        sum->range = follow_walk(tally, event);
    }
    if (event->flags & ACCESS_NAMED)
        sum->address = event->address;
    if (sum->user == NO_USER)
        return step;

    struct line_user *user = accesses_user(accesses, sum->user);
    if (is_watched) {
        user->watched_bytes |= access_sum_bytes(sum);
        user->watched_written_bytes |= sum->flags & ACCESS_WRITES ? access_sum_bytes(sum) : 0;
    } else {
        step.kind = STEP_ACCESS;
        step.other = (union sighting_step){{add_sighting(tally, user), (uint16_t)event->cpu}}.other;
    }
    return step;
}

void access_tally_finish(struct access_tally *tally)
{
    const struct accesses *accesses = &tally->profile->accesses;
    for (guint id = 0; id < tally->draws->len; id++)
        count_draw(accesses->spots->pdata[id], tally->draws->pdata[id]);
    for (guint i = 0; i < accesses->users->len; i++) {
        struct line_user *user = accesses_user(accesses, i);
        uint64_t owner =
            (uint64_t)user->era << 32 | profile_thread(tally->profile, user->thread)->process;
        user->until_ns = (pair_map_get(&tally->era_ends, owner, user->address) ?: UINT64_MAX) - 1;
    }
}
