#include "collect/kernel/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glib/gprintf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

#define RULE_TABLE_SIZE (sizeof(struct rule_set) * RULE_SET_COUNT)

enum {
    /* A tenth of a second of the fastest switching, and room for the copy of a 1 MiB stack. */
    LARGEST_RING_SIZE = 8 << 20,
    SMALLEST_RING_SIZE = 512 << 10,
    /* Rings shrink on a machine with many CPUs, to stay near this. */
    ALL_RINGS_SIZE = 64 << 20,
    /* An unwritten record's fixed parts, its frames and its last page of copied stack. */
    RING_SPARE_BYTES = EVENT_BYTE_LIMIT + STACK_PAGE_SIZE,
};

static int print_libbpf_message(enum libbpf_print_level level, const char *format,
                                va_list arguments)
{
    return level == LIBBPF_WARN ? g_vfprintf(stderr, format, arguments) : 0;
}

static bool explain_failure(struct loaded_probes *probes, GError **error, int error_number)
{
    probes->is_refused = error_number == EPERM;
    if (access(KERNEL_TYPES_PATH, F_OK) != 0)
        return error_set(error, "this kernel has no " KERNEL_TYPES_PATH " (CONFIG_DEBUG_INFO_BTF)");
    if (error_number == EPERM && geteuid() != 0) {
        g_set_error_literal(error, WEFT_ERROR, ERROR_PRIVILEGE,
                            "the kernel collector needs root, or CAP_BPF and CAP_PERFMON: run it "
                            "as 'sudo weft record ...'; the program still runs as you");
        return false;
    }
    if (error_number == EPERM)
        return error_set(error, "the kernel refuses BPF programs even to root, as it does in an "
                                "unprivileged container");
    return error_set_system(error, error_number,
                            "the BPF programs, which need Linux 6.1 or later, cannot be loaded "
                            "(WEFT_BPF_LOG=1 shows the details)");
}

static bool size_channels(struct loaded_probes *probes)
{
    uint64_t ring_size = LARGEST_RING_SIZE;
    int ring_count = probes->cpu_count + probes->channel_count - probes->first_heap_channel;
    while (ring_size > SMALLEST_RING_SIZE && ring_size * ring_count > ALL_RINGS_SIZE)
        ring_size /= 2;
    probes->ring_size = ring_size;
    probes->channel_size =
        sizeof(struct channel) + ring_size + copy_size_limit(ring_size) + RING_SPARE_BYTES;
    probes->skeleton->rodata->ring_size = ring_size;
    probes->skeleton->rodata->address_mask = code_address_mask();
    struct bpf_map *channels = probes->skeleton->maps.channels;
    return bpf_map__set_value_size(channels, probes->channel_size) == 0 &&
           bpf_map__set_max_entries(channels, probes->channel_count) == 0;
}

static void *map_memory(const struct bpf_map *map, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* The program is forked from here, and copying this many page entries takes milliseconds. */
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

static void choose_programs(const struct loaded_probes *probes, bool takes_census, bool probes_heap)
{
    const struct probes *skeleton = probes->skeleton;
    bpf_program__set_autoload(skeleton->progs.take_census, takes_census);
    bpf_map__set_autocreate(skeleton->maps.census_processes, takes_census);
    struct bpf_program *program;
    bpf_object__for_each_program(program, skeleton->obj)
    {
        if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
            bpf_program__set_autoload(program, probes_heap);
    }
    bpf_map__set_autocreate(skeleton->maps.result_places, probes_heap);
    skeleton->rodata->first_heap_channel = probes->first_heap_channel;
    skeleton->rodata->first_spare_channel = probes->first_heap_channel + probes->cpu_count;
}

bool loaded_probes_init(struct loaded_probes *probes, bool takes_census, bool probes_heap,
                        GError **error)
{
    libbpf_set_print(g_getenv("WEFT_BPF_LOG") ? print_libbpf_message : NULL);
    *probes = (struct loaded_probes){.cpu_count = libbpf_num_possible_cpus()};
    if (probes->cpu_count <= 0)
        return error_set(error, "cannot count the CPUs: /sys is not mounted");
    probes->first_heap_channel = probes->cpu_count + takes_census;
    probes->channel_count =
        probes->first_heap_channel + (probes_heap ? probes->cpu_count + SPARE_CHANNEL_COUNT : 0);
    probes->skeleton = probes__open();
    if (probes->skeleton)
        choose_programs(probes, takes_census, probes_heap);
    if (!probes->skeleton || !size_channels(probes) || probes__load(probes->skeleton) != 0)
        return explain_failure(probes, error, errno);

    probes->channels =
        map_memory(probes->skeleton->maps.channels, probes->channel_size * probes->channel_count);
    probes->rule_sets = map_memory(probes->skeleton->maps.rules, RULE_TABLE_SIZE);
    if (!probes->channels || !probes->rule_sets)
        return error_set_system(error, errno, "cannot map the kernel's event buffers");
    return probes__attach(probes->skeleton) == 0 || explain_failure(probes, error, errno);
}

void loaded_probes_deinit(struct loaded_probes *probes)
{
    if (probes->channels)
        munmap(probes->channels, probes->channel_size * probes->channel_count);
    if (probes->rule_sets)
        munmap(probes->rule_sets, RULE_TABLE_SIZE);
    if (probes->skeleton)
        probes__destroy(probes->skeleton);
}

struct channel *loaded_probes_channel(const struct loaded_probes *probes, int cpu)
{
    return (struct channel *)(probes->channels + probes->channel_size * cpu);
}

bool loaded_probes_call(const struct bpf_program *program)
{
    LIBBPF_OPTS(bpf_test_run_opts, options);
    return bpf_prog_test_run_opts(bpf_program__fd(program), &options) == 0;
}
