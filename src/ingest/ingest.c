#include "ingest/ingest.h"

#include "base/units.h"
#include "ingest/allocations.h"
#include "ingest/pauses.h"

/* A killed recorder loses at most a second. Early flushes come sooner, so that debug information is
 * read while a short program still runs. */
#define FLUSH_INTERVAL_NS (400 * NS_PER_MS)

enum {
    /* Two segments of this many entries take under 40 MB. */
    SEGMENT_ENTRY_LIMIT = 190000
};

struct ingest *ingest_create(struct recording_writer *writer, const struct ingest_options *options)
{
    struct ingest *ingest = g_new0(struct ingest, 1);
    ingest->options = *options;
    ingest->batch = recording_batch_create(writer);
    ingest->naming = naming_create(writer, &options->naming);
    ingest->cpus_in_gap = g_hash_table_new(NULL, NULL);
    if (options->segment_entry_limit == 0)
        ingest->options.segment_entry_limit = SEGMENT_ENTRY_LIMIT;
    modules_init(&ingest->modules, ingest->naming);
    dictionary_init(&ingest->dictionary, ingest->batch, ingest->naming);
    tasks_init(ingest);
    if (options->heap_losses)
        ingest->allocations = allocations_create(options->heap_losses);
    return ingest;
}

void ingest_destroy(struct ingest *ingest)
{
    tasks_deinit(ingest);
    g_clear_pointer(&ingest->allocations, allocations_destroy);
    recording_batch_destroy(ingest->batch);
    naming_submit(ingest->naming);
    naming_destroy(ingest->naming);
    dictionary_deinit(&ingest->dictionary);
    modules_deinit(&ingest->modules);
    g_hash_table_unref(ingest->cpus_in_gap);
    g_free(ingest);
}

static void declare_segment(struct ingest *ingest)
{
    recording_batch_add(ingest->batch, TABLE_SEGMENT,
                        &(struct segment_record){ingest_time(ingest)});
    tasks_declare_all(ingest);
}

void ingest_start(struct ingest *ingest, uint64_t time_ns)
{
    ingest->started = true;
    ingest->start_ns = ingest_advance(ingest, time_ns);
    struct run_record run = ingest->options.run;
    run.measures |= run.measures & MEASURE_SAMPLES ? MEASURE_ACCESSES : 0;
    run.measures |= ingest->allocations ? MEASURE_ALLOCATIONS : 0;
    run.start_monotonic_ns = ingest->start_ns;
    run.start_unix_ns = (uint64_t)g_get_real_time() * NS_PER_US - (monotonic_ns() - time_ns);
    recording_batch_add(ingest->batch, TABLE_RUN, &run);
    declare_segment(ingest);
    if (ingest->options.starts_paused)
        pauses_begin(ingest);
    ingest_flush(ingest);
}

void ingest_add_event(struct ingest *ingest, struct event_record *event)
{
    if (!ingest->started)
        return;
    event->time_ns = ingest_time(ingest);
    recording_batch_add(ingest->batch, TABLE_EVENTS, event);
}

void ingest_add_gap(struct ingest *ingest, enum event_kind kind, uint64_t time_ns, uint32_t cpu,
                    uint64_t lost_count)
{
    ingest->last_gap_ns = ingest_advance(ingest, time_ns);
    if (kind == EVENT_GAP_BEGIN)
        g_hash_table_add(ingest->cpus_in_gap, GUINT_TO_POINTER(cpu));
    else
        g_hash_table_remove(ingest->cpus_in_gap, GUINT_TO_POINTER(cpu));
    ingest_add_event(ingest,
                     &(struct event_record){.kind = kind, .cpu = cpu, .amount = lost_count});
}

void ingest_add_note(struct ingest *ingest, const char *text)
{
    recording_batch_add(ingest->batch, TABLE_NOTES, &(struct note_record){text});
}

void ingest_add_mark(struct ingest *ingest, const char *name)
{
    pauses_write(ingest);
    recording_batch_add(ingest->batch, TABLE_MARKS,
                        &(struct mark_record){ingest_time(ingest), 0, name});
}

void ingest_flush(struct ingest *ingest)
{
    pauses_write(ingest);
    ingest->written_ns = ingest_time(ingest);
    recording_batch_add(ingest->batch, TABLE_PROGRESS,
                        &(struct progress_record){ingest->written_ns});
    recording_batch_flush(ingest->batch);
    naming_submit(ingest->naming);
    ingest->flushed_ns = ingest->now_ns;
}

/* Each segment is named anew, so short ones wait for naming, which could otherwise fall ever
 * further behind. */
static bool is_segment_over(const struct ingest *ingest)
{
    uint64_t length_ns = ingest->options.segment_length_ns;
    return dictionary_entry_count(&ingest->dictionary) >= ingest->options.segment_entry_limit ||
           (length_ns && ingest_time(ingest) - ingest->segment_ns >= length_ns &&
            naming_segment_ns(ingest->naming) == ingest->segment_ns);
}

static void start_next_segment(struct ingest *ingest)
{
    ingest_flush(ingest);
    ingest->segment_ns = ingest_time(ingest);
    recording_batch_start_segment(ingest->batch, ingest->segment_ns);
    naming_start_segment(ingest->naming, ingest->segment_ns);
    dictionary_start_segment(&ingest->dictionary);
    declare_segment(ingest);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ingest->cpus_in_gap);
    for (void *cpu; g_hash_table_iter_next(&iterator, &cpu, NULL);)
        ingest_add_event(
            ingest, &(struct event_record){.kind = EVENT_GAP_BEGIN, .cpu = GPOINTER_TO_UINT(cpu)});
    ingest_flush(ingest);
}

bool ingest_settle(struct ingest *ingest, uint64_t time_ns)
{
    if (!ingest->started)
        return false;
    uint64_t now_ns = ingest_advance(ingest, time_ns);
    uint64_t interval_ns = MIN(FLUSH_INTERVAL_NS, (ingest->flushed_ns - ingest->start_ns) / 2);
    bool is_over = is_segment_over(ingest);
    if (is_over)
        start_next_segment(ingest);
    else if (now_ns - ingest->flushed_ns > interval_ns)
        ingest_flush(ingest);
    return (ingest->allocations && allocations_settle(ingest)) || is_over;
}

void ingest_end(struct ingest *ingest, struct end_record end)
{
    ingest_flush(ingest);
    while (!naming_wait(ingest->naming, NS_PER_S))
        continue;
    end.time_ns = ingest_time(ingest);
    recording_batch_add(ingest->batch, TABLE_END, &end);
    recording_batch_flush(ingest->batch);
}
