#include "collect/user/switches.h"

#include "base/units.h"
#include "collect/process_status.h"

/* /proc counts a thread's time in the kernel in steps of 10 ms, so it is asked after twice that. */
#define CHECK_UP_NS (20 * NS_PER_MS)
/* A timer may be this far from its next sample when its thread ends. */
#define UNSAMPLED_NS (5 * NS_PER_MS)

enum {
    /* A ring with less room may have had to drop a record, the longest of which has a path. */
    FULL_MARGIN = 4352
};

struct runner {
    struct character character;
    uint32_t last_kind;        /* of the moves that were read */
    uint64_t open_block;       /* the number, plus one, of a block that no run has followed yet */
    struct sighting *sighting; /* whose wait is yet to be found */
    uint32_t exec_count;

    /* Samples in the kernel are withheld, so its time there is made up for. */
    uint64_t checked_ns; /* its CPU clock when /proc was last asked */
    uint64_t sampled_ns; /* since then */
    uint64_t kernel_ns;  /* as /proc said */
};

struct reader {
    struct switches *switches;
    const struct perf_ring *ring;
    uint64_t position;
    uint64_t last_ns;
};

struct switches {
    struct story *story;
    GHashTable *runners; /* by tid, as far as the records were read */
    struct reader *readers;
    struct merge_source *sources;
    size_t ring_count;
    GArray *moves; /* a start has its maker's tid in `cpu` */
    guint told_count;
    uint64_t first_number; /* of the first of those */
    uint64_t lost_count;
    uint64_t gap_ns; /* from when records are lost, or 0 */
    bool is_gap_told;
    uint32_t gap_rounds;
};

static struct runner *find_runner(const struct switches *switches, uint32_t tid)
{
    return g_hash_table_lookup(switches->runners, GUINT_TO_POINTER(tid));
}

static void destroy_runner(const struct switches *switches, struct runner *runner)
{
    sighting_assign(&runner->sighting, NULL);
    character_deinit(&runner->character, switches->story);
    g_free(runner);
}

static struct move *move_at(const struct switches *switches, uint64_t index)
{
    return &g_array_index(switches->moves, struct move, index);
}

/* NULL if it has none, or that was told. */
static struct move *open_block_of(const struct switches *switches, const struct runner *runner)
{
    return runner->open_block > switches->first_number
               ? move_at(switches, runner->open_block - 1 - switches->first_number)
               : NULL;
}

/* Gives the thread's sighting to its open block, if it was taken between that and `until_ns`. */
static void match_sighting(const struct switches *switches, struct runner *runner,
                           uint64_t until_ns)
{
    if (!runner->sighting || runner->sighting->time_ns > until_ns)
        return;
    struct move *block = open_block_of(switches, runner);
    if (block && block->time_ns <= runner->sighting->time_ns)
        sighting_assign(&block->sighting, runner->sighting);
    sighting_assign(&runner->sighting, NULL);
}

static void end_block(const struct switches *switches, struct runner *runner, uint64_t time_ns)
{
    struct character *character = &runner->character;
    match_sighting(switches, runner, time_ns);
    struct move *block = open_block_of(switches, runner);
    if (block)
        block->length_ns = MAX(time_ns, block->time_ns + 1) - block->time_ns;
    if (block && block->sighting)
        character_learn(character, block->sighting, block->length_ns);
    else if (!block && character->is_wait_sighted)
        character_learn(character, character->wait, time_ns - character->blocked_ns);
    runner->open_block = 0;
}

/* A thread that began while the recorder attached may have each record twice. */
static void add_move(struct switches *switches, struct runner *runner, enum event_kind kind,
                     uint32_t cpu, uint64_t time_ns)
{
    if (kind == runner->last_kind)
        return;
    if (runner->open_block)
        end_block(switches, runner, time_ns);
    struct move move = {time_ns, &runner->character, kind, cpu};
    g_array_append_val(switches->moves, move);
    runner->last_kind = kind;
    if (kind == EVENT_BLOCK)
        runner->open_block = switches->first_number + switches->moves->len;
    if (kind == EVENT_EXIT)
        g_hash_table_remove(switches->runners, GUINT_TO_POINTER(runner->character.files.tid));
}

static struct runner *add_runner(struct switches *switches, uint32_t pid, uint32_t tid,
                                 uint32_t maker_tid, uint64_t time_ns)
{
    struct runner *runner = g_new0(struct runner, 1);
    character_init(&runner->character, pid, tid);
    runner->last_kind = EVENT_KIND_LIMIT;
    struct thread_facts facts;
    if (!maker_tid && thread_read_facts(&runner->character.files, &facts))
        runner->kernel_ns = facts.kernel_ns;
    g_hash_table_insert(switches->runners, GUINT_TO_POINTER(tid), runner);
    add_move(switches, runner, EVENT_START, maker_tid, time_ns);
    return runner;
}

static void on_task(struct switches *switches, struct perf_record *record)
{
    uint32_t pid = (uint32_t)cursor_number(&record->fields, 4);
    cursor_number(&record->fields, 4); /* the parent process */
    uint32_t tid = (uint32_t)cursor_number(&record->fields, 4);
    struct runner *runner = find_runner(switches, tid);
    if (record->type == PERF_RECORD_FORK && !runner)
        add_runner(switches, pid, tid, record->tid, record->time_ns);
    else if (record->type == PERF_RECORD_EXIT && runner)
        add_move(switches, runner, EVENT_EXIT, record->cpu, record->time_ns);
}

static void on_switch(struct switches *switches, const struct perf_record *record)
{
    if ((int32_t)record->tid <= 0)
        return;
    enum event_kind kind = !(record->details & PERF_RECORD_MISC_SWITCH_OUT)        ? EVENT_RUN
                           : record->details & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? EVENT_PREEMPT
                                                                                   : EVENT_BLOCK;
    struct runner *runner =
        find_runner(switches, record->tid)
            ?: add_runner(switches, record->pid, record->tid, 0, record->time_ns);
    add_move(switches, runner, kind, record->cpu, record->time_ns);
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
    uint32_t block_count = 0;
    g_autoptr(GArray) sighted = g_array_new(false, false, sizeof(uint32_t));
    for (guint i = 0; i < switches->moves->len; i++) {
        const struct move *move = move_at(switches, i);
        struct runner *runner = (struct runner *)move->character;
        block_count += move->kind == EVENT_BLOCK;
        if (move->kind != EVENT_BLOCK || move->length_ns || move->sighting)
            continue;
        runner->sighting = character_sight(&runner->character, &switches->story->lookout);
        g_array_append_val(sighted, runner->character.files.tid);
    }
    if (sighted->len)
        read_until(switches, monotonic_ns());
    for (guint i = 0; i < sighted->len; i++) {
        struct runner *runner = find_runner(switches, g_array_index(sighted, uint32_t, i));
        if (runner)
            match_sighting(switches, runner, UINT64_MAX);
    }
    return block_count;
}

static void add_kernel_time(const struct switches *switches, struct thread *thread,
                            uint64_t kernel_ns)
{
    struct event_record sample = {
        .kind = EVENT_SAMPLE, .cpu = thread->cpu, .amount = kernel_ns, .flags = EVENT_IN_KERNEL};
    if (kernel_ns)
        tasks_add_event(switches->story->ingest, &sample, thread, NULL, 0);
}

/* Of a thread that is running. One that ends can no longer be asked, so there it is the time that
 * its samples leave over. */
static void check_up(const struct switches *switches, struct runner *runner, bool ends)
{
    struct thread *thread = character_thread(&runner->character, switches->story);
    if (!thread || thread->state != THREAD_RUNNING)
        return;
    uint64_t clock_ns = thread->cpu_clock_ns + switches->story->ingest->now_ns - thread->arrived_ns;
    uint64_t ran_ns = clock_ns - runner->checked_ns;
    struct thread_facts facts;
    if (ends) {
        add_kernel_time(switches, thread, ran_ns - MIN(runner->sampled_ns + UNSAMPLED_NS, ran_ns));
    } else if (ran_ns >= CHECK_UP_NS && thread_read_facts(&runner->character.files, &facts)) {
        add_kernel_time(switches, thread,
                        facts.kernel_ns - MIN(runner->kernel_ns, facts.kernel_ns));
        story_check_affinity(switches->story, &runner->character);
        runner->kernel_ns = facts.kernel_ns;
        runner->checked_ns = clock_ns;
        runner->sampled_ns = 0;
    }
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
        return;
    }
    ingest_advance(story->ingest, move->time_ns);
    if (move->kind != EVENT_RUN) {
        forget_old_program(switches, runner);
        check_up(switches, runner, move->kind == EVENT_EXIT);
    }
    story_tell(story, move);
    sighting_assign(&move->sighting, NULL);
    if (move->kind == EVENT_EXIT)
        destroy_runner(switches, runner);
}

uint64_t switches_consume(void *context, uint64_t limit_ns)
{
    struct switches *switches = context;
    for (; switches->told_count < switches->moves->len; switches->told_count++) {
        struct move *move = move_at(switches, switches->told_count);
        if (move->time_ns > limit_ns)
            return move->time_ns;
        tell(switches, move);
    }
    return MERGE_EMPTY;
}

struct thread *switches_note_sample(struct switches *switches, uint32_t tid, uint64_t weight_ns)
{
    struct runner *runner = find_runner(switches, tid);
    /* One whose exit was read already is among the moves that are yet to be told. */
    for (guint i = switches->told_count; !runner && i < switches->moves->len; i++) {
        if (move_at(switches, i)->character->files.tid == tid)
            runner = (struct runner *)move_at(switches, i)->character;
    }
    if (runner)
        runner->sampled_ns += weight_ns;
    return tasks_find_thread(switches->story->ingest, tid);
}

/* What the records have said of it meanwhile is newer. */
static void find_state(struct switches *switches, struct runner *runner, uint64_t time_ns)
{
    struct thread_facts facts;
    if (!thread_read_facts(&runner->character.files, &facts))
        add_move(switches, runner, EVENT_EXIT, 0, time_ns);
    else if (runner->last_kind == EVENT_START && facts.state != 'R')
        add_move(switches, runner, EVENT_BLOCK, facts.cpu, time_ns);
}

void switches_take_census(struct switches *switches, pid_t pid)
{
    uint64_t now_ns = monotonic_ns();
    read_until(switches, now_ns);
    g_autoptr(GArray) tids = process_threads(pid);
    /* A wait may name any thread as the owner of its lock, so all begin first. */
    for (guint i = 0; i < tids->len; i++) {
        if (!find_runner(switches, g_array_index(tids, uint32_t, i)))
            add_runner(switches, (uint32_t)pid, g_array_index(tids, uint32_t, i), 0, now_ns);
    }
    for (guint i = 0; i < tids->len; i++)
        find_state(switches, find_runner(switches, g_array_index(tids, uint32_t, i)), now_ns);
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
    g_autoptr(GList) runners = g_hash_table_get_values(switches->runners);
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

void switches_settle(struct switches *switches, uint64_t watermark_ns)
{
    struct story *story = switches->story;
    g_array_remove_range(switches->moves, 0, switches->told_count);
    switches->first_number += switches->told_count;
    switches->told_count = 0;
    tell_gap(switches, watermark_ns);
    /* The count of the lost comes with the next record, so a gap is kept open for another round. */
    if (switches->is_gap_told && (switches->lost_count || switches->gap_rounds++ > 0))
        end_gap(switches, watermark_ns);
    ingest_advance(story->ingest, watermark_ns);
    for (const GList *link = story->running.head; link; link = link->next)
        check_up(switches, link->data, false);
}

struct switches *switches_create(struct story *story, const struct perf_rings *rings)
{
    size_t count = rings->rings->len;
    struct switches *switches = g_new(struct switches, 1);
    *switches = (struct switches){story,
                                  g_hash_table_new(NULL, NULL),
                                  g_new(struct reader, count),
                                  g_new(struct merge_source, count),
                                  count,
                                  g_array_new(false, false, sizeof(struct move))};
    for (guint i = 0; i < count; i++) {
        switches->readers[i] =
            (struct reader){switches, perf_rings_at(rings, i), 0, monotonic_ns()};
        switches->sources[i] = (struct merge_source){read_ring, &switches->readers[i]};
    }
    return switches;
}

void switches_destroy(struct switches *switches)
{
    for (guint i = switches->told_count; i < switches->moves->len; i++) {
        sighting_assign(&move_at(switches, i)->sighting, NULL);
        if (move_at(switches, i)->kind == EVENT_EXIT)
            destroy_runner(switches, (struct runner *)move_at(switches, i)->character);
    }
    g_autoptr(GList) runners = g_hash_table_get_values(switches->runners);
    for (const GList *link = runners; link; link = link->next)
        destroy_runner(switches, link->data);
    g_hash_table_unref(switches->runners);
    g_array_unref(switches->moves);
    g_free(switches->readers);
    g_free(switches->sources);
    g_free(switches);
}

void switches_stop(struct switches *switches)
{
    if (switches->is_gap_told && switches->lost_count)
        ingest_add_gap(switches->story->ingest, EVENT_GAP_END, 0, 0, switches->lost_count);
}
