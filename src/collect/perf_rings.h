/* A ring for each CPU, and the perf events that write to them. Every record must carry its thread
 * and its time, on CLOCK_MONOTONIC, which these functions see to. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/cursor.h"
#include "collect/perf_event.h"

struct perf_ring {
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *header;
};

struct perf_rings {
    GArray *rings; /* struct perf_ring, for each CPU that is online */
    size_t size;   /* of each one's data */
};

struct perf_record {
    uint32_t type;
    uint16_t details; /* the header's `misc` */
    uint32_t cpu;
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
    struct cursor fields; /* of a sample, those after its time; valid until the handler returns */
};

typedef void perf_handler(void *context, struct perf_record *record);

/* The rings have `size` bytes, a power of two, or less if no more memory can be locked. Those that
 * fill up make `epoll_fd` readable. On failure errno says why. Either way, deinit it. */
bool perf_rings_init(struct perf_rings *rings, size_t size, int epoll_fd, GError **error);
void perf_rings_deinit(struct perf_rings *rings);

/* An event whose records can be read here. With PERF_FLAG_PID_CGROUP, `tid` is the descriptor of a
 * control group. */
int perf_ring_open_event(struct perf_event_attr attributes, pid_t tid, int cpu, unsigned flags);

/* An array of descriptors, which are closed when they leave it. */
GArray *perf_events_create(void);
/* Opens an event for a process and all that it starts, and appends its descriptors to `events`. A
 * process that already `has_threads` takes one for each of them and each CPU. */
bool perf_rings_watch(const struct perf_rings *rings, struct perf_event_attr attributes, pid_t pid,
                      bool has_threads, GArray *events, GError **error);
/* How many descriptors the recorder needs in all, to watch each thread with that many events. */
size_t perf_events_files_needed(size_t thread_count, size_t cpu_count, size_t event_count);
/* Opens an event for whatever runs on each CPU in a control group or, with -1, at all. */
bool perf_rings_watch_cpus(const struct perf_rings *rings, struct perf_event_attr attributes,
                           int cgroup_fd, GArray *events, GError **error);
/* Whether there are descriptors for that many events on each thread and CPU. */
bool perf_events_have_room(size_t thread_count, size_t cpu_count, size_t event_count,
                           GError **error);
void perf_events_enable(const GArray *events, bool is_enabled);

static inline struct perf_ring *perf_rings_at(const struct perf_rings *rings, guint index)
{
    return &g_array_index(rings->rings, struct perf_ring, index);
}

/* Handles the records from `*position` on, up to and including `limit_ns`. Returns the time of the
 * next one, or MERGE_EMPTY. */
uint64_t perf_ring_read(const struct perf_ring *ring, uint64_t *position, uint64_t limit_ns,
                        perf_handler *handle, void *context);
/* The same from the first record that is not consumed, and gives their room back. */
uint64_t perf_ring_consume(const struct perf_ring *ring, uint64_t limit_ns, perf_handler *handle,
                           void *context);
