#include "collect/watchpoints.h"

#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "collect/user/registers.h"
#include "recording/records.h"

/* In less time than this, a thread that uses a word every few microseconds may not get to its hits.
 */
#define TELLING_RUN_NS (500 * NS_PER_US)

/* Measured: in another thread, a hit that is also recorded takes this much longer. */
#define USUAL_OVER_LEAST_HIT 1.25

enum {
    /* The cost of a hit varies by half, so the hits are timed in laps, and the fastest counts. */
    LAP_COUNT = 4,
    LAP_HITS = WATCH_HIT_COUNT / LAP_COUNT,
    /* The first hit finds cold caches, and takes as long as this many more. */
    COLD_HITS = 6,
    TRIAL_HITS = 8,
    STACK_BYTES = 1024,
    RING_BYTES = 32 << 10,
};

static struct perf_event_attr watchpoint_at(uint64_t address, bool sees_reads)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = sees_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = WATCHED_BYTES,
        /* With a period, arm64 steps over the access instead of trapping on it for ever. */
        .sample_period = LAP_HITS,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = true,
    };
}

struct reading {
    uint64_t count;
    uint64_t running_ns;
};

static struct reading read_watchpoint(int fd)
{
    struct reading reading = {0};
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading : (struct reading){0};
}

uint64_t watchpoints_time_hit(void)
{
    static volatile uint64_t word;
    AUTO_CLOSE int fd = perf_event_open(watchpoint_at((uintptr_t)&word, false), 0, -1);
    uint64_t least_ns = UINT64_MAX;
    for (int hit = 0; fd >= 0 && hit < TRIAL_HITS; hit++) {
        uint64_t begin_ns = monotonic_ns();
        word = begin_ns;
        least_ns = MIN(least_ns, monotonic_ns() - begin_ns);
    }
    return fd >= 0 && read_watchpoint(fd).count
               ? (uint64_t)(USUAL_OVER_LEAST_HIT * (double)least_ns) + 1
               : 0;
}

static size_t mapped_size(void)
{
    return (size_t)getpagesize() + MAX(RING_BYTES, (size_t)getpagesize());
}

static bool attach_ring(struct perf_ring *ring, int fd)
{
    if (ring->header)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
    void *memory = mmap(NULL, mapped_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    *ring = (struct perf_ring){.fd = fd, .header = memory == MAP_FAILED ? NULL : memory};
    return ring->header;
}

bool watchpoints_init(struct watchpoints *watchpoints, pid_t tid, uint64_t address, bool sees_reads)
{
    *watchpoints = (struct watchpoints){address, {-1, -1, -1, -1}};
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++) {
        struct perf_event_attr attributes = watchpoint_at(address + i * WATCHED_BYTES, sees_reads);
        attributes.disabled = true;
        attributes.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
                                 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = perf_register_mask;
        attributes.sample_stack_user = STACK_BYTES;
        int fd = watchpoints->fds[i] = perf_ring_open_event(attributes, tid, -1, 0);
        if (fd < 0 || !attach_ring(&watchpoints->ring, fd))
            return false;
    }
    uint64_t begin_ns = monotonic_ns();
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        ioctl(watchpoints->fds[i], PERF_EVENT_IOC_REFRESH, LAP_COUNT);
    watchpoints->setup_ns = monotonic_ns() - begin_ns;
    return true;
}

void watchpoints_deinit(struct watchpoints *watchpoints)
{
    if (watchpoints->ring.header)
        munmap(g_steal_pointer(&watchpoints->ring.header), mapped_size());
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        close_fd(&watchpoints->fds[i]);
}

struct laps {
    unsigned count;
    uint64_t first_ns;
    uint64_t fastest_ns; /* of the others */
    uint64_t running_ns;
};

struct collection {
    const struct watchpoints *watchpoints;
    void (*on_outcome)(void *context, const struct watch_outcome *outcome);
    void *context;
    uint64_t hit_ns;
    uint64_t busy_count; /* of the words, whose hits all come between one another's */
    struct laps laps[WATCHPOINT_COUNT];
};

/* A thread that uses the word in bursts has fast laps, but a long wait for the first. */
static uint64_t interval_of(const struct collection *collection, const struct laps *laps)
{
    uint64_t trapped_ns = LAP_HITS * collection->busy_count * collection->hit_ns;
    uint64_t setup_ns = collection->watchpoints->setup_ns + COLD_HITS * collection->hit_ns;
    uint64_t first_ns = laps->first_ns - MIN(laps->first_ns, setup_ns);
    uint64_t lap_ns = MAX(first_ns, laps->fastest_ns);
    return MAX((lap_ns - MIN(lap_ns, trapped_ns)) / LAP_HITS, 1);
}

static void on_record(void *pointer, struct perf_record *record)
{
    struct collection *collection = pointer;
    struct cursor *fields = &record->fields;
    struct watch_outcome outcome = {cursor_number(fields, 8)};
    outcome.cpu = (uint32_t)cursor_number(fields, 8);
    cursor_number(fields, 8); /* the count */
    uint64_t running_ns = cursor_number(fields, 8);
    uint64_t index = (outcome.word - collection->watchpoints->address) / WATCHED_BYTES;
    if (record->type != PERF_RECORD_SAMPLE || index >= WATCHPOINT_COUNT)
        return;

    struct laps *laps = &collection->laps[index];
    if (laps->count++ == 0)
        *laps = (struct laps){1, running_ns, UINT64_MAX};
    else
        laps->fastest_ns = MIN(laps->fastest_ns, running_ns - laps->running_ns);
    laps->running_ns = running_ns;
    if (laps->count == LAP_COUNT && registers_read_sample(fields, &outcome.copy, &(bool){0})) {
        outcome.interval_ns = interval_of(collection, laps);
        collection->on_outcome(collection->context, &outcome);
    }
}

void watchpoints_collect(const struct watchpoints *watchpoints, uint64_t hit_ns,
                         void (*on_outcome)(void *context, const struct watch_outcome *outcome),
                         void *context)
{
    struct collection collection = {watchpoints, on_outcome, context, hit_ns};
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++) {
        struct reading reading = read_watchpoint(watchpoints->fds[i]);
        collection.busy_count += reading.count >= WATCH_HIT_COUNT;
        if (reading.count < WATCH_HIT_COUNT && reading.running_ns >= TELLING_RUN_NS)
            on_outcome(context, &(struct watch_outcome){watchpoints->address + i * WATCHED_BYTES});
    }
    perf_ring_consume(&watchpoints->ring, UINT64_MAX, on_record, &collection);
}
