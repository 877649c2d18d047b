#include "collect/side_band.h"

enum {
    BUILD_ID_FIELD_SIZE = 20
};

struct source {
    struct side_band *side_band;
    const struct perf_ring *ring;
};

struct side_band {
    const struct side_band_listener *listener;
    struct source *sources;
    bool noted_loss;
};

struct perf_event_attr side_band_event(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = true,
        .mmap2 = true,
        .build_id = true,
        .comm = true,
        .comm_exec = true,
    };
}

static void on_mapping(const struct side_band_listener *listener, struct perf_record *record)
{
    struct cursor *fields = &record->fields;
    struct mapping_report report = {.time_ns = record->time_ns};
    report.pid = (uint32_t)cursor_number(fields, 4);
    cursor_number(fields, 4); /* the thread */
    report.address = cursor_number(fields, 8);
    report.size = cursor_number(fields, 8);
    report.file_offset = cursor_number(fields, 8);
    if (record->details & PERF_RECORD_MISC_MMAP_BUILD_ID) {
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

    tasks_note_mapping(listener->ingest, record->time_ns);
    struct process *process = tasks_find_process(listener->ingest, report.pid);
    if (fields->failed || !process || !address_space_map(&process->space, &report, process->layout))
        return;
    process->stale_layout = process->layout;
    process->stale_count++;
    if (listener->on_stale_layout)
        listener->on_stale_layout(listener->context, process);
}

static void on_name(struct ingest *ingest, struct perf_record *record)
{
    uint32_t pid = (uint32_t)cursor_number(&record->fields, 4);
    uint32_t tid = (uint32_t)cursor_number(&record->fields, 4);
    const char *name = cursor_string(&record->fields);
    if (record->details & PERF_RECORD_MISC_COMM_EXEC)
        tasks_exec(ingest, record->time_ns, record->cpu, pid, name);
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

static void handle(void *context, struct perf_record *record)
{
    struct side_band *side_band = context;
    if (record->type == PERF_RECORD_MMAP2)
        on_mapping(side_band->listener, record);
    else if (record->type == PERF_RECORD_COMM)
        on_name(side_band->listener->ingest, record);
    else if (record->type == PERF_RECORD_LOST)
        on_loss(side_band);
}

static uint64_t consume(void *context, uint64_t limit_ns)
{
    const struct source *source = context;
    return perf_ring_consume(source->ring, limit_ns, handle, source->side_band);
}

struct side_band *side_band_create(const struct perf_rings *rings,
                                   const struct side_band_listener *listener, GArray *sources)
{
    struct side_band *side_band = g_new(struct side_band, 1);
    *side_band = (struct side_band){listener, g_new(struct source, rings->rings->len)};
    for (guint i = 0; i < rings->rings->len; i++) {
        side_band->sources[i] = (struct source){side_band, perf_rings_at(rings, i)};
        struct merge_source source = {consume, &side_band->sources[i]};
        g_array_append_val(sources, source);
    }
    return side_band;
}

void side_band_destroy(struct side_band *side_band)
{
    g_free(side_band->sources);
    g_free(side_band);
}
