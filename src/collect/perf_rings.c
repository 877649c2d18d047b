#include "collect/perf_rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/process_status.h"
#include "ingest/merge.h"

enum {
    SMALLEST_RING_SIZE = 16 << 10,
    WATCHING_ROUNDS = 3,
    /* What the recorder opens besides: two timers and a ring for each CPU, and the program's files.
     */
    OWN_FILES_PER_CPU = 3,
    OWN_FILES = 200,
};

/* These begin a sample and end any other record. */
struct identity {
    uint32_t pid;
    uint32_t tid;
    uint64_t time_ns;
};

int perf_ring_open_event(struct perf_event_attr attributes, pid_t tid, int cpu, unsigned flags)
{
    attributes.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.sample_id_all = true;
    attributes.use_clockid = true;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.exclude_kernel = true;
    return perf_event_open_with(attributes, tid, cpu, flags);
}

static size_t mapped_size(const struct perf_rings *rings)
{
    return (size_t)getpagesize() + rings->size;
}

static void close_rings(struct perf_rings *rings)
{
    for (guint i = 0; i < rings->rings->len; i++) {
        munmap(perf_rings_at(rings, i)->header, mapped_size(rings));
        close(perf_rings_at(rings, i)->fd);
    }
    g_array_set_size(rings->rings, 0);
}

/* A ring belongs to an idle event of the recorder's own, so that it needs no program and outlives
 * any. Returns 0 or an errno, which is ENOMEM when the memory cannot be locked. */
static int open_rings(struct perf_rings *rings, int epoll_fd)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = true,
                                         .watermark = true,
                                         .wakeup_watermark = (uint32_t)rings->size / 4};
    for (uint32_t cpu = 0; cpu < (uint32_t)sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        AUTO_CLOSE int fd = perf_ring_open_event(attributes, 0, (int)cpu, 0);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return errno;
        void *memory = mmap(NULL, mapped_size(rings), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED && errno == ENODEV)
            continue;
        if (memory == MAP_FAILED)
            return ENOMEM;
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
        struct perf_ring ring = {cpu, steal_fd(&fd), memory};
        g_array_append_val(rings->rings, ring);
    }
    return 0;
}

bool perf_rings_init(struct perf_rings *rings, size_t size, int epoll_fd, GError **error)
{
    size_t least_size = MAX(SMALLEST_RING_SIZE, (size_t)getpagesize());
    *rings = (struct perf_rings){g_array_new(false, false, sizeof(struct perf_ring)),
                                 MAX(size, least_size)};
    int failure = 0;
    while ((failure = open_rings(rings, epoll_fd)) == ENOMEM && rings->size > least_size) {
        close_rings(rings);
        rings->size /= 2;
    }
    if (failure == ENOMEM)
        error_set(error, "`ulimit -l` leaves too little locked memory for perf events");
    else if (failure)
        error_set_system(error, failure, "cannot open perf events");
    errno = failure;
    return failure == 0;
}

void perf_rings_deinit(struct perf_rings *rings)
{
    if (rings->rings)
        close_rings(rings);
    g_clear_pointer(&rings->rings, g_array_unref);
}

static void close_event(void *fd)
{
    close_fd(fd);
}

GArray *perf_events_create(void)
{
    GArray *events = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(events, close_event);
    return events;
}

void perf_events_enable(const GArray *events, bool is_enabled)
{
    for (guint i = 0; i < events->len; i++)
        ioctl(g_array_index(events, int, i),
              is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static bool open_on_each_cpu(const struct perf_rings *rings, struct perf_event_attr attributes,
                             pid_t tid, unsigned flags, GArray *events, GError **error)
{
    for (guint i = 0; i < rings->rings->len; i++) {
        const struct perf_ring *ring = perf_rings_at(rings, i);
        int fd = perf_ring_open_event(attributes, tid, (int)ring->cpu, flags);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV))
            continue;
        if (fd >= 0)
            g_array_append_val(events, fd);
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
            return error_set_system(error, errno, "cannot follow the program with perf events");
    }
    return true;
}

static bool watch_thread(const struct perf_rings *rings, struct perf_event_attr attributes,
                         pid_t tid, GArray *events, GError **error)
{
    attributes.inherit = true;
    return open_on_each_cpu(rings, attributes, tid, 0, events, error);
}

bool perf_rings_watch_cpus(const struct perf_rings *rings, struct perf_event_attr attributes,
                           int cgroup_fd, GArray *events, GError **error)
{
    return open_on_each_cpu(rings, attributes, cgroup_fd, cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0,
                            events, error);
}

size_t perf_events_files_needed(size_t thread_count, size_t cpu_count, size_t event_count)
{
    return (thread_count * event_count + OWN_FILES_PER_CPU) * cpu_count + OWN_FILES;
}

bool perf_events_have_room(size_t thread_count, size_t cpu_count, size_t event_count,
                           GError **error)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t needed = perf_events_files_needed(thread_count, cpu_count, event_count);
    return needed <= limit.rlim_cur ||
           error_set(error,
                     "attaching to %zu threads on %zu CPUs takes %zu open files, but `ulimit -Hn` "
                     "allows %zu",
                     thread_count, cpu_count, needed, (size_t)limit.rlim_cur);
}

/* A thread inherits its maker's events, so one that is made meanwhile lacks them only if its maker
 * had none yet. Another round finds those. */
bool perf_rings_watch(const struct perf_rings *rings, struct perf_event_attr attributes, pid_t pid,
                      bool has_threads, GArray *events, GError **error)
{
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    g_hash_table_add(watched, GINT_TO_POINTER(pid));
    if (!watch_thread(rings, attributes, pid, events, error))
        return false;
    for (int round = 0; round < WATCHING_ROUNDS && has_threads; round++) {
        g_autoptr(GArray) tids = process_threads(pid);
        if (!perf_events_have_room(tids->len, rings->rings->len, 1, error))
            return false;
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (g_hash_table_add(watched, GINT_TO_POINTER(tid)) &&
                !watch_thread(rings, attributes, tid, events, error))
                return false;
        }
    }
    return true;
}

uint64_t perf_ring_read(const struct perf_ring *ring, uint64_t *position, uint64_t limit_ns,
                        perf_handler *handle, void *context)
{
    const uint8_t *data = (const uint8_t *)ring->header + ring->header->data_offset;
    size_t size = ring->header->data_size;
    _Alignas(8) uint8_t unwrapped[UINT16_MAX];
    for (uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
         *position != head;) {
        size_t offset = *position & (size - 1);
        const struct perf_event_header *header = (const void *)(data + offset);
        const uint8_t *start = data + offset;
        if (offset + header->size > size) {
            memcpy(mempcpy(unwrapped, start, size - offset), data, header->size - (size - offset));
            start = unwrapped;
        }
        const uint8_t *fields = start + sizeof *header;
        size_t fields_size = header->size - sizeof *header - sizeof(struct identity);
        bool is_sample = header->type == PERF_RECORD_SAMPLE;
        const struct identity *identity = (const void *)(is_sample ? fields : fields + fields_size);
        if (identity->time_ns > limit_ns)
            return identity->time_ns;
        handle(context,
               &(struct perf_record){
                   header->type, header->misc, ring->cpu, identity->pid, identity->tid,
                   identity->time_ns,
                   cursor_over(is_sample ? (const void *)(identity + 1) : fields, fields_size)});
        *position += header->size;
    }
    return MERGE_EMPTY;
}

uint64_t perf_ring_consume(const struct perf_ring *ring, uint64_t limit_ns, perf_handler *handle,
                           void *context)
{
    uint64_t tail = ring->header->data_tail;
    uint64_t next_ns = perf_ring_read(ring, &tail, limit_ns, handle, context);
    __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
    return next_ns;
}
