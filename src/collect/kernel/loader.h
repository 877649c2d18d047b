/* Loads the BPF programs and maps the memory that they share with the recorder. */
#pragma once

#include <glib.h>

#include "collect/kernel/channel.h"
#include "ingest/heap_losses.h"
#include "probes.skel.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

struct loaded_probes {
    struct probes *skeleton;
    int cpu_count;          /* the highest possible CPU number, plus one */
    int channel_count;      /* with a census, its channel follows those of the CPUs */
    int first_heap_channel; /* from here on they are for the allocator's probes */
    uint64_t ring_size;
    size_t channel_size;
    uint8_t *channels;
    struct rule_set *rule_sets;
    bool is_refused; /* a failure was for want of permission */
};

/* Attaches all but the timer's and the allocator's programs. A failure says what the machine or the
 * user lacks. */
bool loaded_probes_init(struct loaded_probes *probes, bool takes_census, bool probes_heap,
                        GError **error);
void loaded_probes_deinit(struct loaded_probes *probes);

struct channel *loaded_probes_channel(const struct loaded_probes *probes, int cpu);
/* Runs one of the programs that are not attached, on this thread. */
bool loaded_probes_call(const struct bpf_program *program);
