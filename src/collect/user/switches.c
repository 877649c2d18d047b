#include "collect/user/switches.h"

#include "base/units.h"
#include "collect/process_status.h"
#include "collect/user/moves.h"

enum {
    /* A ring with less room may have had to drop a record, the longest of which has a path. */
    FULL_MARGIN = 4352,
};

struct reader {
    struct switches *switches;
    const struct perf_ring *ring;
    uint64_t position;
    uint64_t last_ns;
};

struct switches {
    struct story *story;
    struct moves moves;
    struct reader *readers;
    struct merge_source *sources;
    size_t ring_count;
    GHashTable *released; /* pids */
    uint64_t lost_count;
    uint64_t gap_ns; /* from when records are lost, or 0 */
    bool is_gap_told;
    uint32_t gap_rounds;
    uint64_t swept_ns;
};

static bool is_released(const struct switches *switches, uint32_t pid)
{
    return g_hash_table_contains(switches->released, GUINT_TO_POINTER(pid));
}

static void on_task(struct switches *switches, struct perf_record *record)
{
    uint32_t pid = (uint32_t)cursor_number(&record->fields, 4);
    cursor_number(&record->fields, 4); /* the parent process */
    uint32_t tid = (uint32_t)cursor_number(&record->fields, 4);
    if (is_released(switches, record->pid)) {
        g_hash_table_add(switches->released, GUINT_TO_POINTER(pid));
        return;
    }
    g_hash_table_remove(switches->released, GUINT_TO_POINTER(pid));
    struct runner *runner = moves_find_runner(&switches->moves, tid);
    if (record->type == PERF_RECORD_FORK && !runner)
        moves_add_runner(&switches->moves, pid, tid, record->tid, record->time_ns);
    else if (record->type == PERF_RECORD_EXIT && runner)
        moves_add(&switches->moves, runner, EVENT_EXIT, record->cpu, record->time_ns);
}

static void on_switch(struct switches *switches, const struct perf_record *record)
{
    struct runner *runner = moves_find_runner(&switches->moves, record->tid);
    if (!runner && ((int32_t)record->tid <= 0 || is_released(switches, record->pid)))
        return;
    enum event_kind kind = !(record->details & PERF_RECORD_MISC_SWITCH_OUT)        ? EVENT_RUN
                           : record->details & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? EVENT_PREEMPT
                                                                                   : EVENT_BLOCK;
    if (!runner)
        runner = moves_add_runner(&switches->moves, record->pid, record->tid, 0, record->time_ns);
    moves_add(&switches->moves, runner, kind, record->cpu, record->time_ns);
}

static void on_record(void *context, struct perf_record *record)
{
    struct reader *reader = context;
    struct switches *switches = reader->switches;
    if (record->type == PERF_RECORD_SWITCH) {
        on_switch(switches, record);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        on_task(switches, record);
    } else if (record->type == PERF_RECORD_LOST) {
        cursor_number(&record->fields, 8); /* the event */
        switches->lost_count += cursor_number(&record->fields, 8);
        switches->gap_ns = switches->gap_ns ?: reader->last_ns;
    }
    reader->last_ns = record->time_ns;
}

static uint64_t read_ring(void *context, uint64_t limit_ns)
{
    struct reader *reader = context;
    return perf_ring_read(reader->ring, &reader->position, limit_ns, on_record, reader);
}

/* The kernel says that it lost records only once there is room again, when they would have been
 * told as a time in which nothing changed. */
static void read_until(struct switches *switches, uint64_t time_ns)
{
    merge_until(switches->sources, switches->ring_count, time_ns);
    for (size_t i = 0; i < switches->ring_count; i++) {
        const struct reader *reader = &switches->readers[i];
        const struct perf_event_mmap_page *header = reader->ring->header;
        if (reader->position - header->data_tail > header->data_size - FULL_MARGIN)
            switches->gap_ns = MIN(switches->gap_ns ?: UINT64_MAX, reader->last_ns);
    }
}

uint32_t switches_read(struct switches *switches, uint64_t watermark_ns)
{
    read_until(switches, watermark_ns);
    uint32_t block_count = moves_sight(&switches->moves, watermark_ns);
    read_until(switches, monotonic_ns());
    moves_match_sightings(&switches->moves);
    return block_count;
}

static void forget_old_program(const struct switches *switches, struct runner *runner)
{
    const struct thread *thread = character_thread(&runner->character, switches->story);
    if (!thread || thread->process->exec_count == runner->exec_count)
        return;
    runner->exec_count = thread->process->exec_count;
    character_forget(&runner->character);
    story_check_affinity(switches->story, &runner->character);
}

static void tell_gap(struct switches *switches, uint64_t time_ns)
{
    if (!switches->gap_ns || switches->gap_ns >= time_ns || switches->is_gap_told)
        return;
    ingest_add_gap(switches->story->ingest, EVENT_GAP_BEGIN, switches->gap_ns, 0, 0);
    switches->is_gap_told = true;
    switches->gap_rounds = 0;
}

static void tell(struct switches *switches, struct move *move)
{
    struct story *story = switches->story;
    struct runner *runner = (struct runner *)move->character;
    tell_gap(switches, move->time_ns);
    if (move->kind == EVENT_START) {
        story_introduce(story, move->character, move->cpu, NULL, move->time_ns);
        runner->is_introduced = true;
        return;
    }
    ingest_advance(story->ingest, move->time_ns);
    if (move->kind == EVENT_EXIT) {
        kernel_time_finish(&runner->kernel_time, move->character, story);
    } else if (move->kind != EVENT_RUN) {
        forget_old_program(switches, runner);
        kernel_time_catch_up(&runner->kernel_time, move->character, story);
    }
    moves_tell(&switches->moves, move);
    if (move->kind == EVENT_EXIT)
        moves_destroy_runner(&switches->moves, runner);
}

uint64_t switches_consume(void *context, uint64_t limit_ns)
{
    struct switches *switches = context;
    for (; switches->moves.told_count < switches->moves.list->len; switches->moves.told_count++) {
        struct move *move = moves_at(&switches->moves, switches->moves.told_count);
        if (move->time_ns > limit_ns)
            return move->time_ns;
        tell(switches, move);
    }
    return MERGE_EMPTY;
}

struct thread *switches_note_sample(struct switches *switches, uint32_t tid, uint64_t weight_ns)
{
    struct runner *runner = moves_find_runner(&switches->moves, tid);
    /* One whose exit was read already is among the moves that are yet to be told. */
    for (guint i = switches->moves.told_count; !runner && i < switches->moves.list->len; i++) {
        if (moves_at(&switches->moves, i)->character->files.tid == tid)
            runner = (struct runner *)moves_at(&switches->moves, i)->character;
    }
    if (runner)
        runner->kernel_time.sampled_ns += weight_ns;
    return tasks_find_thread(switches->story->ingest, tid);
}

/* What the records have said of it meanwhile is newer. */
static void find_state(struct switches *switches, struct runner *runner, uint64_t time_ns)
{
    struct thread_facts facts;
    if (!thread_read_facts(&runner->character.files, &facts))
        moves_add(&switches->moves, runner, EVENT_EXIT, 0, time_ns);
    else if (runner->last_kind == EVENT_START && facts.state != 'R')
        moves_add(&switches->moves, runner, EVENT_BLOCK, facts.cpu, time_ns);
}

void switches_take_census(struct switches *switches, pid_t pid)
{
    uint64_t now_ns = monotonic_ns();
    read_until(switches, now_ns);
    g_hash_table_remove(switches->released, GINT_TO_POINTER(pid));
    g_autoptr(GArray) tids = process_threads(pid);
    /* A wait may name any thread as the owner of its lock, so all begin first. */
    for (guint i = 0; i < tids->len; i++) {
        if (!moves_find_runner(&switches->moves, g_array_index(tids, uint32_t, i)))
            moves_add_runner(&switches->moves, (uint32_t)pid, g_array_index(tids, uint32_t, i), 0,
                             now_ns);
    }
    for (guint i = 0; i < tids->len; i++)
        find_state(switches, moves_find_runner(&switches->moves, g_array_index(tids, uint32_t, i)),
                   now_ns);
}

void switches_release(struct switches *switches, pid_t pid)
{
    uint64_t now_ns = monotonic_ns();
    read_until(switches, now_ns);
    g_hash_table_add(switches->released, GINT_TO_POINTER(pid));
    g_autoptr(GList) runners = g_hash_table_get_values(switches->moves.runners);
    for (const GList *link = runners; link; link = link->next) {
        struct runner *runner = link->data;
        if (runner->character.files.pid == (uint32_t)pid)
            moves_add(&switches->moves, runner, EVENT_EXIT, 0, now_ns);
    }
}

/* The loss may have taken any thread's start, end or last block. */
static void end_gap(struct switches *switches, uint64_t time_ns)
{
    struct ingest *ingest = switches->story->ingest;
    ingest_add_gap(ingest, EVENT_GAP_END, time_ns, 0, switches->lost_count);
    switches->gap_ns = switches->lost_count = 0;
    switches->is_gap_told = false;
    uint64_t now_ns = monotonic_ns();
    read_until(switches, now_ns);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) runners = g_hash_table_get_values(switches->moves.runners);
    for (const GList *link = runners; link; link = link->next) {
        struct runner *runner = link->data;
        g_hash_table_add(pids, GUINT_TO_POINTER(runner->character.files.pid));
        runner->last_kind = EVENT_START;
        find_state(switches, runner, now_ns);
    }
    g_autoptr(GList) processes = g_hash_table_get_keys(pids);
    for (const GList *link = processes; link; link = link->next)
        switches_take_census(switches, GPOINTER_TO_INT(link->data));
}

/* A thread that runs a new program takes the first thread's id, and its old one has no exit. */
static void end_lingerers(struct switches *switches)
{
    uint64_t now_ns = monotonic_ns();
    read_until(switches, now_ns);
    switches->swept_ns = now_ns;
    g_autoptr(GList) runners = g_hash_table_get_values(switches->moves.runners);
    for (const GList *link = runners; link; link = link->next) {
        struct runner *runner = link->data;
        if (runner->is_introduced && !character_thread(&runner->character, switches->story))
            moves_add(&switches->moves, runner, EVENT_EXIT, 0, now_ns);
    }
}

void switches_settle(struct switches *switches, uint64_t watermark_ns)
{
    struct story *story = switches->story;
    moves_drop_told(&switches->moves);
    tell_gap(switches, watermark_ns);
    /* The count of the lost comes with the next record, so a gap is kept open for another round. */
    if (switches->is_gap_told && (switches->lost_count || switches->gap_rounds++ > 0))
        end_gap(switches, watermark_ns);
    if (watermark_ns > switches->swept_ns + NS_PER_S)
        end_lingerers(switches);
    ingest_advance(story->ingest, watermark_ns);
    for (const GList *link = story->running.head; link; link = link->next)
        kernel_time_catch_up(&((struct runner *)link->data)->kernel_time, link->data, story);
}

struct switches *switches_create(struct story *story, const struct perf_rings *rings)
{
    size_t count = rings->rings->len;
    struct switches *switches = g_new(struct switches, 1);
    *switches = (struct switches){
        story, {0}, g_new(struct reader, count), g_new(struct merge_source, count), count};
    switches->released = g_hash_table_new(NULL, NULL);
    moves_init(&switches->moves, story);
    for (guint i = 0; i < count; i++) {
        switches->readers[i] =
            (struct reader){switches, perf_rings_at(rings, i), 0, monotonic_ns()};
        switches->sources[i] = (struct merge_source){read_ring, &switches->readers[i]};
    }
    return switches;
}

void switches_destroy(struct switches *switches)
{
    g_hash_table_unref(switches->released);
    moves_deinit(&switches->moves);
    g_free(switches->readers);
    g_free(switches->sources);
    g_free(switches);
}

void switches_stop(struct switches *switches)
{
    if (switches->is_gap_told && switches->lost_count)
        ingest_add_gap(switches->story->ingest, EVENT_GAP_END, 0, 0, switches->lost_count);
}
