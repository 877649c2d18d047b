#include "collect/side_band.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/cursor.h"
#include "base/error.h"
#include "collect/perf_event.h"
#include "collect/process_status.h"

enum {
    /* About 4,000 mappings. With its header page, this is what the kernel lets any user lock. */
    RING_SIZE = 512 << 10,
    HEADER_SIZE = 4096,
    BUILD_ID_FIELD_SIZE = 20,
    WATCHING_ROUNDS = 3,
    /* What the recorder opens besides: two timers for each CPU, and the program's files. */
    OWN_FILES_PER_CPU = 2,
    OWN_FILES = 200,
};

struct ring {
    struct side_band *side_band;
    uint32_t cpu;
    int fd;
    struct perf_event_mmap_page *header;
};

struct side_band {
    const struct side_band_listener *listener;
    GArray *rings;
    GArray *fds; /* for each thread and CPU */
    bool noted_loss;
    _Alignas(8) uint8_t record[UINT16_MAX];
};

static int open_event(pid_t tid, int cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .inherit = true,
        .exclude_kernel = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .comm = true,
        .comm_exec = true,
        .watermark = true,
        .wakeup_watermark = RING_SIZE / 4,
    };
    return perf_event_open(attributes, tid, cpu);
}

static bool add_ring(struct side_band *side_band, int fd, int cpu, int epoll_fd, GError **error)
{
    void *memory = mmap(NULL, HEADER_SIZE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return error_set_system(error, errno, "cannot lock memory for a ring (see ulimit -l)");
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    struct ring ring = {side_band, (uint32_t)cpu, fd, memory};
    g_array_append_val(side_band->rings, ring);
    return true;
}

/* The first thread's events have the rings, and those of the others write there too. */
static bool watch_thread(struct side_band *side_band, pid_t tid, int cpu_count, int epoll_fd,
                         GError **error)
{
    guint next_ring = 0;
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        int fd = open_event(tid, cpu);
        if (fd < 0 && errno == ENODEV)
            continue;
        if (fd < 0)
            return errno == ESRCH ||
                   error_set_system(error, errno, "cannot follow the program's code");
        g_array_append_val(side_band->fds, fd);
        bool is_joined =
            next_ring == side_band->rings->len
                ? add_ring(side_band, fd, cpu, epoll_fd, error)
                : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT,
                        g_array_index(side_band->rings, struct ring, next_ring).fd) == 0 ||
                      error_set_system(error, errno, "cannot follow the program's code");
        if (!is_joined)
            return false;
        next_ring++;
    }
    return true;
}

static bool has_room(size_t thread_count, int cpu_count, GError **error)
{
    struct rlimit limit = {RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t needed = (thread_count + OWN_FILES_PER_CPU) * (size_t)cpu_count + OWN_FILES;
    return needed <= limit.rlim_cur ||
           error_set(error,
                     "attaching to %zu threads on %d CPUs takes %zu open files, but `ulimit -Hn` "
                     "allows %zu",
                     thread_count, cpu_count, needed, (size_t)limit.rlim_cur);
}

/* A thread inherits its maker's events, so one that is made meanwhile lacks them only if its maker
 * had none yet. Another round finds those. */
static bool watch_threads(struct side_band *side_band, pid_t pid, bool has_threads, int cpu_count,
                          int epoll_fd, GError **error)
{
    g_autoptr(GHashTable) watched = g_hash_table_new(NULL, NULL);
    g_hash_table_add(watched, GINT_TO_POINTER(pid));
    if (!watch_thread(side_band, pid, cpu_count, epoll_fd, error))
        return false;
    for (int round = 0; round < WATCHING_ROUNDS && has_threads; round++) {
        g_autoptr(GArray) tids = process_threads(pid);
        if (!has_room(tids->len, cpu_count, error))
            return false;
        for (guint i = 0; i < tids->len; i++) {
            pid_t tid = g_array_index(tids, pid_t, i);
            if (g_hash_table_add(watched, GINT_TO_POINTER(tid)) &&
                !watch_thread(side_band, tid, cpu_count, epoll_fd, error))
                return false;
        }
    }
    return true;
}

struct side_band *side_band_create(pid_t pid, bool has_threads, int cpu_count, int epoll_fd,
                                   const struct side_band_listener *listener, GError **error)
{
    struct side_band *side_band = g_new0(struct side_band, 1);
    side_band->listener = listener;
    side_band->rings = g_array_new(false, false, sizeof(struct ring));
    side_band->fds = g_array_new(false, false, sizeof(int));
    if (watch_threads(side_band, pid, has_threads, cpu_count, epoll_fd, error))
        return side_band;
    side_band_destroy(side_band);
    return NULL;
}

void side_band_destroy(struct side_band *side_band)
{
    for (guint i = 0; i < side_band->rings->len; i++)
        munmap(g_array_index(side_band->rings, struct ring, i).header, HEADER_SIZE + RING_SIZE);
    for (guint i = 0; i < side_band->fds->len; i++)
        close(g_array_index(side_band->fds, int, i));
    g_array_unref(side_band->fds);
    g_array_unref(side_band->rings);
    g_free(side_band);
}

static void on_mapping(const struct side_band_listener *listener, uint16_t details,
                       struct cursor *fields, uint64_t time_ns)
{
    struct mapping_report report = {.time_ns = time_ns};
    report.pid = (uint32_t)cursor_number(fields, 4);
    cursor_number(fields, 4); /* the thread */
    report.address = cursor_number(fields, 8);
    report.size = cursor_number(fields, 8);
    report.file_offset = cursor_number(fields, 8);
    if (details & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_number(fields, 4);
        report.build_id.size = MIN(size, BUILD_ID_FIELD_SIZE);
        report.build_id.data = cursor_bytes(fields, BUILD_ID_FIELD_SIZE);
    } else {
        cursor_number(fields, 8); /* the device, which overlays and subvolumes make unreliable */
        report.inode = cursor_number(fields, 8);
        report.inode_generation = cursor_number(fields, 8);
    }
    cursor_number(fields, 8); /* the protection and flags */
    report.path = cursor_string(fields);

    tasks_note_mapping(listener->ingest, time_ns);
    struct process *process = tasks_find_process(listener->ingest, report.pid);
    if (fields->failed || !process || !address_space_map(&process->space, &report, process->layout))
        return;
    process->stale_layout = process->layout;
    process->stale_count++;
    listener->on_stale_layout(listener->context, process);
}

static void on_name(const struct ring *ring, uint16_t details, struct cursor *fields,
                    uint64_t time_ns)
{
    struct ingest *ingest = ring->side_band->listener->ingest;
    uint32_t pid = (uint32_t)cursor_number(fields, 4);
    uint32_t tid = (uint32_t)cursor_number(fields, 4);
    const char *name = cursor_string(fields);
    if (details & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(ingest, time_ns, ring->cpu, pid, name);
    else
        tasks_rename(ingest, tid, name);
}

static void on_loss(struct side_band *side_band)
{
    struct ingest *ingest = side_band->listener->ingest;
    tasks_distrust_mappings(ingest);
    if (!side_band->noted_loss)
        ingest_add_note(ingest, "The recorder fell behind and missed some loads of code. It looked "
                                "them up again, but processes that had ended have no names.");
    side_band->noted_loss = true;
}

static void copy_from_ring(const struct ring *ring, uint64_t position, void *copy, size_t size)
{
    const uint8_t *data = (const uint8_t *)ring->header + HEADER_SIZE;
    size_t offset = position % RING_SIZE;
    size_t before_end = MIN(size, RING_SIZE - offset);
    memcpy(copy, data + offset, before_end);
    memcpy((uint8_t *)copy + before_end, data, size - before_end);
}

static void handle(const struct ring *ring, const struct perf_event_header *header,
                   uint64_t position, uint64_t time_ns)
{
    struct side_band *side_band = ring->side_band;
    size_t size = header->size - sizeof *header;
    copy_from_ring(ring, position + sizeof *header, side_band->record, size);
    struct cursor fields = cursor_over(side_band->record, size);
    if (header->type == PERF_RECORD_MMAP2)
        on_mapping(side_band->listener, header->misc, &fields, time_ns);
    else if (header->type == PERF_RECORD_COMM)
        on_name(ring, header->misc, &fields, time_ns);
    else if (header->type == PERF_RECORD_LOST)
        on_loss(side_band);
}

static uint64_t consume(void *context, uint64_t limit_ns)
{
    const struct ring *ring = context;
    uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->header->data_tail; tail != head;) {
        struct perf_event_header header;
        uint64_t time_ns = 0;
        copy_from_ring(ring, tail, &header, sizeof header);
        copy_from_ring(ring, tail + header.size - sizeof time_ns, &time_ns, sizeof time_ns);
        if (time_ns > limit_ns)
            return time_ns;
        handle(ring, &header, tail, time_ns);
        tail += header.size;
        __atomic_store_n(&ring->header->data_tail, tail, __ATOMIC_RELEASE);
    }
    return MERGE_EMPTY;
}

void side_band_add_sources(struct side_band *side_band, GArray *sources)
{
    for (guint i = 0; i < side_band->rings->len; i++) {
        struct merge_source source = {consume, &g_array_index(side_band->rings, struct ring, i)};
        g_array_append_val(sources, source);
    }
}
