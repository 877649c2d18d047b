#include "collect/kernel/collector.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/code_files.h"
#include "collect/kernel/decoder.h"
#include "collect/kernel/heap_probes.h"
#include "collect/kernel/loader.h"
#include "collect/side_band.h"
#include "collect/timers.h"

enum {
    /* About 4,000 mappings. With its header page, this is what the kernel lets any user lock. */
    SIDE_BAND_RING_SIZE = 512 << 10
};

struct kernel_collector {
    struct collector base;
    struct loaded_probes probes;
    struct ring_buffer *doorbell;
    struct timers timers;
    struct perf_rings side_band_rings;
    GArray *side_band_events;
    struct side_band *side_band;
    struct side_band_listener listener;
    struct decoding decoding;
    struct decoder *decoders; /* one for each channel */
    GArray *sources;
    bool attaches;
    bool probes_heap;
    char *const *command;
    struct heap_probes *heap_probes;
};

static int ignore_record(void *context, void *data, size_t size)
{
    (void)context;
    (void)data;
    (void)size;
    return 0;
}

static void renew_layout(void *context, const struct process *process)
{
    const struct kernel_collector *collector = context;
    collector->probes.skeleton->bss->layout_slots[process->key % LAYOUT_SLOT_COUNT].process = 0;
}

static void add_decoders(struct kernel_collector *collector)
{
    const struct loaded_probes *probes = &collector->probes;
    collector->decoding.rule_sets = probes->rule_sets;
    collector->decoding.holes = probes->skeleton->bss->stack_holes;
    collector->decoding.ring_size = probes->ring_size;
    collector->decoders = g_new(struct decoder, probes->channel_count);
    for (int cpu = 0; cpu < probes->channel_count; cpu++) {
        struct decoder *decoder = &collector->decoders[cpu];
        bool is_for_heap = cpu >= probes->first_heap_channel;
        bool is_census = cpu == probes->cpu_count && !is_for_heap;
        *decoder = (struct decoder){&collector->decoding, loaded_probes_channel(probes, cpu),
                                    is_census ? 0 : cpu, is_census, is_for_heap};
        struct merge_source source = {decoder_consume, decoder};
        g_array_append_val(collector->sources, source);
    }
}

static bool start(struct kernel_collector *collector, uint32_t rate_hz, GError **error)
{
    if (!loaded_probes_init(&collector->probes, collector->attaches, collector->probes_heap,
                            error) ||
        !timers_init(&collector->timers, collector->probes.cpu_count, rate_hz, error))
        return false;
    const struct probes *skeleton = collector->probes.skeleton;
    skeleton->bss->sample_period_ns = timers_period_ns(&collector->timers);
    add_decoders(collector);
    collector->doorbell =
        ring_buffer__new(bpf_map__fd(skeleton->maps.doorbell), ignore_record, NULL, NULL);
    if (!collector->doorbell || !loaded_probes_call(skeleton->progs.expect_launch))
        return error_set_system(error, errno, "cannot start the BPF programs");
    if (collector->attaches)
        skeleton->bss->launcher_thread = 0;
    collector->base.fd = ring_buffer__epoll_fd(collector->doorbell);
    if (!perf_rings_init(&collector->side_band_rings, SIDE_BAND_RING_SIZE, collector->base.fd,
                         error))
        return false;
    collector->side_band =
        side_band_create(&collector->side_band_rings, &collector->listener, collector->sources);
    return true;
}

static void destroy(struct collector *base)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    g_clear_pointer(&collector->heap_probes, heap_probes_destroy);
    g_clear_pointer(&collector->side_band, side_band_destroy);
    g_array_unref(collector->side_band_events);
    perf_rings_deinit(&collector->side_band_rings);
    timers_deinit(&collector->timers);
    ring_buffer__free(collector->doorbell);
    loaded_probes_deinit(&collector->probes);
    for (int cpu = 0; collector->decoders && cpu < collector->probes.channel_count; cpu++)
        decoder_deinit(&collector->decoders[cpu]);
    g_free(collector->decoders);
    g_array_unref(collector->sources);
    g_free(collector);
}

static bool start_timers(struct kernel_collector *collector, GError **error)
{
    return timers_start(&collector->timers,
                        bpf_program__fd(collector->probes.skeleton->progs.on_tick), error);
}

static bool probe_heap(struct kernel_collector *collector, pid_t pid, GError **error)
{
    g_autoptr(GPtrArray) paths = collector->attaches ? code_files_of_process(pid)
                                                     : code_files_of_command(collector->command);
    collector->heap_probes = heap_probes_create(collector->probes.skeleton, pid, paths, error);
    return collector->heap_probes;
}

static bool follow(struct collector *base, pid_t pid, GError **error)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    return perf_rings_watch(&collector->side_band_rings, side_band_event(), pid,
                            collector->attaches, collector->side_band_events, error) &&
           (!collector->probes_heap || probe_heap(collector, pid, error)) &&
           start_timers(collector, error);
}

static bool watch_cpus(struct kernel_collector *collector, int cgroup_fd, GError **error)
{
    g_array_set_size(collector->side_band_events, 0);
    return perf_rings_watch_cpus(&collector->side_band_rings, side_band_event(), cgroup_fd,
                                 collector->side_band_events, error);
}

/* Perf knows the groups of only one hierarchy. For another it reports every process, and those that
 * are not recorded are passed over. */
static bool follow_group(struct collector *base, int cgroup_fd, GError **error)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    return ((cgroup_fd >= 0 && watch_cpus(collector, cgroup_fd, NULL)) ||
            watch_cpus(collector, -1, error)) &&
           start_timers(collector, error);
}

static char *name_kernel_address(void *context, uint64_t address)
{
    const struct kernel_collector *collector = context;
    const struct probes *skeleton = collector->probes.skeleton;
    const char *name = skeleton->bss->address_name;
    skeleton->bss->address_to_name = address;
    if (!loaded_probes_call(skeleton->progs.name_kernel_address) || g_str_has_prefix(name, "0x"))
        return NULL;
    /* After the name may come the compiler's mark of a clone, and a module. */
    return g_strndup(name, strcspn(name, ". "));
}

static void describe(struct collector *base, struct ingest_options *options)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    options->run.collector = "kernel";
    options->run.measures =
        MEASURE_SAMPLES | MEASURE_SWITCHES | MEASURE_WAKES | MEASURE_KERNEL_STACKS;
    options->run.rate_hz = collector->timers.settled_rate_hz;
    options->naming.name_kernel_address = name_kernel_address;
    options->naming.context = collector;
    if (collector->probes_heap)
        options->heap_losses = &collector->probes.skeleton->bss->heap_losses;
}

static void silence_doorbell(struct kernel_collector *collector)
{
    struct epoll_event events[64];
    ring_buffer__consume(collector->doorbell);
    epoll_wait(collector->base.fd, events, G_N_ELEMENTS(events), 0);
}

static void drain(struct collector *base, struct ingest *ingest, uint64_t watermark_ns)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    collector->decoding.ingest = ingest;
    collector->listener.ingest = ingest;
    silence_doorbell(collector);
    for (int cpu = 0; cpu < collector->probes.channel_count; cpu++)
        decoder_begin_drain(&collector->decoders[cpu]);
    merge_until(&g_array_index(collector->sources, struct merge_source, 0), collector->sources->len,
                watermark_ns);
    for (int cpu = 0; cpu < collector->probes.channel_count; cpu++)
        decoder_end_drain(&collector->decoders[cpu]);

    struct probes__bss *shared = collector->probes.skeleton->bss;
    if (ingest_settle(ingest, watermark_ns))
        shared->key_salt += HASH_MULTIPLIER;
    timers_adapt(&collector->timers, ingest->sample_count);
    shared->sample_period_ns = timers_period_ns(&collector->timers);
}

static bool mark_for_census(const struct kernel_collector *collector, const GArray *pids,
                            bool is_wanted, GError **error)
{
    int fd = bpf_map__fd(collector->probes.skeleton->maps.census_processes);
    for (guint i = 0; i < pids->len; i++) {
        uint32_t pid = (uint32_t)g_array_index(pids, pid_t, i);
        uint32_t index = pid / 64;
        uint64_t bits = 0;
        bpf_map_lookup_elem(fd, &index, &bits);
        bits = is_wanted ? bits | UINT64_C(1) << pid % 64 : 0;
        if (bpf_map_update_elem(fd, &index, &bits, BPF_ANY) != 0)
            return error_set_system(error, errno, "cannot attach to process %u", pid);
    }
    return true;
}

static bool run_census(struct collector *base, struct ingest *ingest, GError **error)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    const struct probes *skeleton = collector->probes.skeleton;
    skeleton->bss->census_channel = (uint32_t)collector->probes.cpu_count;
    for (enum census_round round = 0; round < CENSUS_ROUND_LIMIT; round++) {
        skeleton->bss->census_round = round;
        AUTO_CLOSE int tasks = bpf_iter_create(bpf_link__fd(skeleton->links.take_census));
        for (bool goes_on = true; goes_on;) {
            goes_on = tasks < 0 || read(tasks, &(char){0}, 1) < 0;
            if (goes_on && (tasks < 0 || errno != EAGAIN))
                return error_set_system(error, errno, "cannot list the threads to attach to");
            drain(base, ingest, monotonic_ns());
        }
    }
    return true;
}

static bool take_group_census(struct collector *base, struct ingest *ingest, const GArray *pids,
                              GError **error)
{
    const struct kernel_collector *collector = (struct kernel_collector *)base;
    bool is_taken =
        mark_for_census(collector, pids, true, error) && run_census(base, ingest, error);
    mark_for_census(collector, pids, false, NULL);
    return is_taken;
}

static bool take_census(struct collector *base, struct ingest *ingest, pid_t pid, GError **error)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof pid);
    return take_group_census(base, ingest, g_array_append_val(pids, pid), error);
}

static void release(struct collector *base, struct ingest *ingest, pid_t pid)
{
    const struct kernel_collector *collector = (struct kernel_collector *)base;
    const struct process *process = tasks_find_process(ingest, (uint32_t)pid);
    if (!process)
        return;
    __atomic_fetch_and(&collector->probes.skeleton->bss->followed_processes[process->key / 64],
                       ~(1ULL << process->key % 64), __ATOMIC_SEQ_CST);
    tasks_end_process(ingest, (uint32_t)pid);
}

static void sample(struct collector *base, bool is_wanted)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    timers_enable(&collector->timers, is_wanted);
}

static void stop(struct collector *base, struct ingest *ingest, struct end_record *end)
{
    struct kernel_collector *collector = (struct kernel_collector *)base;
    struct probes__bss *shared = collector->probes.skeleton->bss;
    memset(shared->followed_processes, 0, sizeof shared->followed_processes);
    timers_deinit(&collector->timers);
    for (int cpu = 0; cpu < collector->probes.channel_count; cpu++) {
        struct decoder *decoder = &collector->decoders[cpu];
        decoder_finish(decoder);
        end->walks += decoder->channel->walk_count;
        end->walks_missed += decoder->channel->miss_count;
    }
    if (collector->heap_probes && ingest->started)
        heap_probes_note(collector->heap_probes, ingest);
    g_clear_pointer(&collector->heap_probes, heap_probes_destroy);
}

struct collector *kernel_collector_create(const struct collector_options *options, GError **error)
{
    static const struct collector_methods methods = {
        follow,  describe,     take_census,       drain,  sample, stop,
        destroy, follow_group, take_group_census, release};
    struct kernel_collector *collector = g_new0(struct kernel_collector, 1);
    collector->base.methods = &methods;
    collector->base.needs_priority = true;
    collector->attaches = options->attaches;
    collector->probes_heap = options->probes_heap;
    collector->command = options->command;
    collector->sources = g_array_new(false, false, sizeof(struct merge_source));
    collector->side_band_events = perf_events_create();
    collector->listener = (struct side_band_listener){NULL, renew_layout, collector};
    if (start(collector, options->rate_hz, error))
        return &collector->base;
    destroy(&collector->base);
    return NULL;
}
