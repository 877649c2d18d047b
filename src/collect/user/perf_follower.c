/* Follows a program through the perf events that the kernel allows to its own user. */
#include <errno.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/process_status.h"
#include "collect/side_band.h"
#include "collect/timers.h"
#include "collect/user/collector.h"
#include "collect/user/follower.h"
#include "collect/user/registers.h"
#include "collect/user/switches.h"

/* A wait that lasts this long is always sighted, unless there are too many to look at. */
#define USUAL_INTERVAL_NS (8 * NS_PER_MS)
/* The next round comes sooner if one has told this much waiting without a cause. */
#define NOTABLE_UNEXPLAINED_NS (20 * NS_PER_US)
#define HURRIED_INTERVAL_NS NS_PER_MS
/* Waking a thread takes less than this, even on a virtual machine's idle CPU. */
#define BLUR_NS NS_PER_MS

enum {
    /* At first that holds 60 ms of samples, and of the fastest switching. */
    LARGEST_RING_SIZE = 2 << 20,
    LEAST_RING_SIZE = 64 << 10,
    LARGEST_STACK_SIZE = 32 << 10,
    LEAST_SAMPLES_IN_RING = 8,
    /* A fast timer is set anew at each switch, and this many blocks then cost what a sample does.
     */
    BLOCKS_PER_SAMPLE = 10,
    /* Waits that this many looks do not catch are too short to be read. */
    HURRIED_ROUND_LIMIT = 500,
};

struct sample_source {
    struct perf_follower *follower;
    const struct perf_ring *ring;
};

struct perf_follower {
    struct follower base;
    struct story *story;
    struct perf_rings switch_rings;
    struct perf_rings sample_rings;
    GArray *switch_events;
    GArray *timers;
    /* The period of an inherited timer cannot be changed. So a second one makes up the high rate
     * of the start, and is disabled after it. Closing it would keep the kernel from swapping the
     * events of two threads at a switch, instead of setting their timers anew. */
    GArray *starters;
    uint32_t starter_rate_hz;
    uint64_t starters_ended_ns;
    uint32_t stack_size;

    struct side_band_listener listener;
    struct side_band *side_band;
    struct switches *switches;
    struct sample_source *sample_sources;
    GArray *sources;
    uint32_t hurried_count;
    uint64_t block_count;
    bool has_lost_samples;
};

static uint64_t sample_weight_ns(const struct perf_follower *follower, uint64_t time_ns)
{
    bool is_start = time_ns < follower->starters_ended_ns;
    return NS_PER_S / (follower->base.rate_hz + (is_start ? follower->starter_rate_hz : 0));
}

static void on_sample(void *context, struct perf_record *record)
{
    struct perf_follower *follower = context;
    follower->has_lost_samples |= record->type == PERF_RECORD_LOST;
    struct taken_sample sample = {sample_weight_ns(follower, record->time_ns)};
    if (record->type != PERF_RECORD_SAMPLE ||
        !registers_read_sample(&record->fields, &sample.copy, &sample.is_cut))
        return;
    struct thread *thread = switches_note_sample(follower->switches, record->tid, sample.weight_ns);
    if (!thread)
        return;
    ingest_advance(follower->story->ingest, record->time_ns);
    samples_add(follower->story->ingest, thread, record->cpu, &sample);
}

static uint64_t consume_samples(void *context, uint64_t limit_ns)
{
    const struct sample_source *source = context;
    /* The kernel tells of a loss only with its next record, and there may be none. */
    const struct perf_event_mmap_page *header = source->ring->header;
    source->follower->has_lost_samples |=
        header->data_head - header->data_tail + source->follower->stack_size > header->data_size;
    return perf_ring_consume(source->ring, limit_ns, on_sample, source->follower);
}

static bool open_timer(const struct perf_follower *follower, uint32_t rate_hz, pid_t pid,
                       bool is_new, GArray *events, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = NS_PER_S / rate_hz,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = perf_register_mask,
        .sample_stack_user = follower->stack_size,
    };
    return perf_rings_watch(&follower->sample_rings, attributes, pid, !is_new, events, error);
}

static bool has_starters(const struct perf_follower *follower)
{
    return follower->starter_rate_hz && follower->starters_ended_ns == UINT64_MAX;
}

static bool follow(struct follower *base, pid_t pid, bool is_new, GError **error)
{
    struct perf_follower *follower = (struct perf_follower *)base;
    g_autoptr(GArray) tids = process_threads(pid);
    size_t cpu_count = follower->switch_rings.rings->len;
    size_t watched_count = follower->switch_events->len / cpu_count + tids->len;
    if (!perf_events_have_room(watched_count, cpu_count, USER_EVENTS_PER_THREAD, error))
        return false;
    struct perf_event_attr attributes = side_band_event();
    attributes.task = true;
    attributes.context_switch = true;
    if (!perf_rings_watch(&follower->switch_rings, attributes, pid, !is_new,
                          follower->switch_events, error) ||
        !open_timer(follower, base->rate_hz, pid, is_new, follower->timers, error) ||
        (has_starters(follower) &&
         !open_timer(follower, follower->starter_rate_hz, pid, is_new, follower->starters, error)))
        return false;
    if (is_new)
        switches_take_census(follower->switches, pid);
    return true;
}

static void take_census(struct follower *base, pid_t pid)
{
    switches_take_census(((struct perf_follower *)base)->switches, pid);
}

static void release(struct follower *base, pid_t pid)
{
    switches_release(((struct perf_follower *)base)->switches, pid);
}

/* Each round takes a CPU from the program, so they come fast only while that explains waits. They
 * stay out of step with whatever repeats. */
static uint64_t interval_ns(struct perf_follower *follower, uint64_t cost_ns)
{
    bool hurries = follower->story->unexplained_ns >= NOTABLE_UNEXPLAINED_NS &&
                   follower->hurried_count < HURRIED_ROUND_LIMIT;
    follower->story->unexplained_ns = 0;
    follower->hurried_count += hurries;
    uint64_t wanted_ns =
        follower_rest_ns(cost_ns, hurries ? HURRIED_INTERVAL_NS : USUAL_INTERVAL_NS);
    return (uint64_t)(g_random_double_range(0.75, 1.25) * (double)wanted_ns);
}

static bool has_started_up(const struct perf_follower *follower, const struct ingest *ingest)
{
    return timers_default_rate_hz(ingest->sample_count +
                                  follower->block_count / BLOCKS_PER_SAMPLE) <
           timers_default_rate_hz(0);
}

static uint64_t advance(struct follower *base, uint64_t watermark_ns)
{
    struct perf_follower *follower = (struct perf_follower *)base;
    struct ingest *ingest = follower->listener.ingest = follower->story->ingest;
    uint64_t begin_ns = own_cpu_time_ns();
    follower->block_count += switches_read(follower->switches, watermark_ns);
    uint64_t cost_ns = own_cpu_time_ns() - begin_ns;
    merge_until(&g_array_index(follower->sources, struct merge_source, 0), follower->sources->len,
                watermark_ns);
    switches_settle(follower->switches, watermark_ns);
    if (has_starters(follower) && has_started_up(follower, ingest)) {
        perf_events_enable(follower->starters, false);
        follower->starters_ended_ns = monotonic_ns();
    }
    return interval_ns(follower, cost_ns);
}

static void sample(struct follower *base, bool is_wanted)
{
    const struct perf_follower *follower = (struct perf_follower *)base;
    perf_events_enable(follower->timers, is_wanted);
    perf_events_enable(follower->starters, is_wanted && has_starters(follower));
}

static void stop(struct follower *base)
{
    const struct perf_follower *follower = (struct perf_follower *)base;
    g_array_set_size(follower->switch_events, 0);
    g_array_set_size(follower->timers, 0);
    g_array_set_size(follower->starters, 0);
    switches_stop(follower->switches);
    if (follower->has_lost_samples)
        samples_note_loss(follower->story->ingest);
    if (follower->stack_size == LARGEST_STACK_SIZE)
        return;
    g_autofree char *note = g_strdup_printf(
        "Buffers were shrunk to fit `ulimit -l`, so samples have only %u KiB of their stacks.",
        follower->stack_size >> 10);
    ingest_add_note(follower->story->ingest, note);
}

static void destroy(struct follower *base)
{
    struct perf_follower *follower = (struct perf_follower *)base;
    g_clear_pointer(&follower->switches, switches_destroy);
    g_clear_pointer(&follower->side_band, side_band_destroy);
    g_array_unref(follower->switch_events);
    g_array_unref(follower->timers);
    g_array_unref(follower->starters);
    g_array_unref(follower->sources);
    perf_rings_deinit(&follower->switch_rings);
    perf_rings_deinit(&follower->sample_rings);
    g_free(follower->sample_sources);
    g_free(follower);
}

/* Each user may lock half a megabyte for each CPU, and each process its own limit beyond that.
 * Half of the former is left to another recording. */
static size_t affordable_ring_size(void)
{
    const size_t share_of_each_cpu = 256 << 10;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t for_each_cpu =
        limit.rlim_cur / (size_t)sysconf(_SC_NPROCESSORS_ONLN) + share_of_each_cpu;
    size_t size = LARGEST_RING_SIZE;
    while (2 * size > for_each_cpu)
        size /= 2;
    return size;
}

static bool open_rings(struct perf_follower *follower, int epoll_fd, GError **error)
{
    if (!perf_rings_init(&follower->sample_rings, affordable_ring_size(), epoll_fd, error) ||
        !perf_rings_init(&follower->switch_rings, follower->sample_rings.size, epoll_fd, error))
        return false;
    if (follower->sample_rings.size < LEAST_RING_SIZE) {
        error_set(error, "`ulimit -l` leaves too little locked memory for perf events");
        errno = ENOMEM;
        return false;
    }
    follower->stack_size =
        MIN(follower->sample_rings.size / LEAST_SAMPLES_IN_RING, LARGEST_STACK_SIZE);
    return true;
}

static void add_sources(struct perf_follower *follower)
{
    follower->side_band =
        side_band_create(&follower->switch_rings, &follower->listener, follower->sources);
    follower->switches = switches_create(follower->story, &follower->switch_rings);
    g_array_append_vals(follower->sources,
                        &(struct merge_source){switches_consume, follower->switches}, 1);
    guint count = follower->sample_rings.rings->len;
    follower->sample_sources = g_new(struct sample_source, count);
    for (guint i = 0; i < count; i++) {
        follower->sample_sources[i] =
            (struct sample_source){follower, perf_rings_at(&follower->sample_rings, i)};
        struct merge_source source = {consume_samples, &follower->sample_sources[i]};
        g_array_append_val(follower->sources, source);
    }
}

struct follower *perf_follower_create(struct story *story, uint32_t rate_hz, int epoll_fd,
                                      GError **error)
{
    static const struct follower_methods methods = {follow, take_census, release, advance,
                                                    sample, stop,        destroy};
    uint32_t highest_hz = timers_highest_rate_hz();
    uint32_t settled_hz = MIN(rate_hz ?: timers_default_rate_hz(UINT64_MAX), highest_hz);
    struct perf_follower *follower = g_new(struct perf_follower, 1);
    *follower = (struct perf_follower){
        .base = {&methods, MEASURE_SAMPLES | MEASURE_SWITCHES | MEASURE_SIGHTED_WAITS, settled_hz},
        .story = story,
        .switch_events = perf_events_create(),
        .timers = perf_events_create(),
        .starters = perf_events_create(),
        .starter_rate_hz = rate_hz ? 0 : MIN(timers_default_rate_hz(0), highest_hz) - settled_hz,
        .starters_ended_ns = UINT64_MAX,
        .sources = g_array_new(false, false, sizeof(struct merge_source)),
    };
    if (!open_rings(follower, epoll_fd, error)) {
        int failure = errno;
        destroy(&follower->base);
        errno = failure;
        return NULL;
    }
    story->blur_ns = BLUR_NS;
    add_sources(follower);
    return &follower->base;
}
