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
#define TELLING_RUN_NS (300 * NS_PER_US)

enum {
    /* Setting the other watchpoints interrupts the thread too, for about as long as these hits. */
    SETUP_HITS = 4,
    TRIAL_HITS = 8,
    STACK_BYTES = 2048,
    RING_BYTES = 16 << 10,
};

static struct perf_event_attr watchpoint_at(uint64_t address, bool sees_reads)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = sees_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = WATCHED_BYTES,
        /* With a period, arm64 steps over the access instead of trapping on it for ever. */
        .sample_period = WATCH_HIT_COUNT,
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
    return fd >= 0 && read_watchpoint(fd).count ? MAX(least_ns, 1) : 0;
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
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        ioctl(watchpoints->fds[i], PERF_EVENT_IOC_REFRESH, 1);
    return true;
}

void watchpoints_deinit(struct watchpoints *watchpoints)
{
    if (watchpoints->ring.header)
        munmap(g_steal_pointer(&watchpoints->ring.header), mapped_size());
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++)
        close_fd(&watchpoints->fds[i]);
}

struct collection {
    void (*on_outcome)(void *context, const struct watch_outcome *outcome);
    void *context;
    uint64_t trapped_ns; /* that all the hits took */
};

static void on_record(void *pointer, struct perf_record *record)
{
    const struct collection *collection = pointer;
    struct cursor *fields = &record->fields;
    struct watch_outcome outcome = {cursor_number(fields, 8)};
    outcome.cpu = (uint32_t)cursor_number(fields, 8);
    cursor_number(fields, 8); /* the count */
    uint64_t running_ns = cursor_number(fields, 8);
    outcome.interval_ns =
        MAX((running_ns - MIN(running_ns, collection->trapped_ns)) / WATCH_HIT_COUNT, 1);
    if (record->type == PERF_RECORD_SAMPLE &&
        registers_read_sample(fields, &outcome.copy, &(bool){0}))
        collection->on_outcome(collection->context, &outcome);
}

void watchpoints_collect(const struct watchpoints *watchpoints, uint64_t hit_ns,
                         void (*on_outcome)(void *context, const struct watch_outcome *outcome),
                         void *context)
{
    struct collection collection = {on_outcome, context, SETUP_HITS * hit_ns};
    for (size_t i = 0; i < WATCHPOINT_COUNT; i++) {
        struct reading reading = read_watchpoint(watchpoints->fds[i]);
        collection.trapped_ns += reading.count * hit_ns;
        if (reading.count < WATCH_HIT_COUNT && reading.running_ns >= TELLING_RUN_NS)
            on_outcome(context, &(struct watch_outcome){watchpoints->address + i * WATCHED_BYTES});
    }
    perf_ring_consume(&watchpoints->ring, UINT64_MAX, on_record, &collection);
}
