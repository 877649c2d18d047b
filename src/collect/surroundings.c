#include "collect/surroundings.h"

#include "base/units.h"
#include "collect/load.h"
#include "collect/topology.h"
#include "ingest/tasks.h"

/* The machine's load is read often at first, since a program may begin by joining a control group.
 */
#define FIRST_LOAD_INTERVAL_NS (10 * NS_PER_MS)
#define LOAD_INTERVAL_NS (250 * NS_PER_MS)

enum {
    /* The processes of one program nearly always share their CPUs and control group. */
    LOAD_PROCESS_LIMIT = 4
};

void surroundings_init(struct surroundings *surroundings)
{
    *surroundings = (struct surroundings){load_create()};
}

void surroundings_deinit(struct surroundings *surroundings)
{
    g_clear_pointer(&surroundings->load, load_destroy);
}

static void write_topology(const struct ingest *ingest)
{
    g_autoptr(GArray) cpus = topology_of_machine();
    for (guint i = 0; i < cpus->len; i++)
        recording_batch_add(ingest->batch, TABLE_CPUS, &g_array_index(cpus, struct cpu_record, i));
}

bool surroundings_are_due(const struct surroundings *surroundings, const struct ingest *ingest)
{
    return ingest->started && (ingest->now_ns >= surroundings->due_ns ||
                               ingest->segment_ns != surroundings->segment_ns);
}

void surroundings_measure(struct surroundings *surroundings, struct ingest *ingest)
{
    if (surroundings->due_ns == 0)
        write_topology(ingest);
    surroundings->segment_ns = ingest->segment_ns;
    pid_t pids[LOAD_PROCESS_LIMIT];
    struct load_totals totals =
        load_measure(surroundings->load, pids, tasks_list_pids(ingest, pids, G_N_ELEMENTS(pids)));
    uint64_t time_ns = ingest_time(ingest);
    if (!ingest->is_paused)
        recording_batch_add(ingest->batch, TABLE_LOAD,
                            &(struct load_record){time_ns, totals.watched_ns, totals.idle_ns,
                                                  totals.throttled_ns, totals.quota_millicpus});
    uint64_t interval_ns = ingest->is_paused ? LOAD_INTERVAL_NS : time_ns;
    surroundings->due_ns =
        ingest->now_ns + CLAMP(interval_ns, FIRST_LOAD_INTERVAL_NS, LOAD_INTERVAL_NS);
}
