#include "collect/user/script.h"

enum {
    /* A slot that is being written for seconds on end was left by a thread that was killed. */
    ABANDONED_ROUNDS = 500
};

#define NO_SLOT UINT32_MAX

struct line {
    struct move move; /* may also be a start, an exec or a sample */
    uint32_t slot;
};

void script_init(struct script *script, struct roster *roster, const struct preload *preload)
{
    *script = (struct script){roster,
                              preload,
                              {.tick_ns = scheduler_tick_ns()},
                              g_ptr_array_new(),
                              g_array_new(false, false, sizeof(struct line)),
                              g_new0(struct slot_note, preload->slot_count)};
}

void script_deinit(struct script *script)
{
    g_ptr_array_unref(script->threads);
    g_array_unref(script->lines);
    g_free(script->slots);
}

/* A thread's own lines stay in the order in which they are added. */
static struct line *add_line(struct script *script, struct polled_thread *thread,
                             enum event_kind kind, uint64_t time_ns)
{
    thread->last_line_ns = MAX(time_ns, thread->last_line_ns);
    struct line line = {{thread->last_line_ns, &thread->character, kind, thread->cpu}};
    g_array_append_val(script->lines, line);
    return &g_array_index(script->lines, struct line, script->lines->len - 1);
}

/* Only the program has the mailbox, so a sample's process is its own, even if it has no parent. */
static struct polled_thread *find_sampled_thread(struct roster *roster, uint32_t pid, uint32_t tid)
{
    struct polled_thread *thread = roster_find(roster, tid);
    if (thread || (int32_t)pid <= 0 || (int32_t)tid <= 0)
        return thread;
    if (tid != pid && !g_hash_table_contains(roster->processes, GUINT_TO_POINTER(pid)))
        roster_add(roster, pid, pid, pid);
    return roster_add(roster, pid, tid, pid);
}

static void gather_sample(struct script *script, uint32_t slot, bool for_ended)
{
    struct roster *roster = script->roster;
    struct slot_note *note = &script->slots[slot];
    const struct mailbox_sample *sample = preload_peek(script->preload, slot);
    note->claimed_rounds = preload_is_claimed(script->preload, slot) ? note->claimed_rounds + 1 : 0;
    if (note->claimed_rounds > ABANDONED_ROUNDS)
        preload_release(script->preload, slot);
    if (!sample || note->taken_round == roster->round)
        return;
    struct polled_thread *thread = for_ended
                                       ? roster_find(roster, sample->tid)
                                       : find_sampled_thread(roster, sample->pid, sample->tid);
    if (!thread && !for_ended)
        preload_release(script->preload, slot);
    if (!thread || thread->has_ended != for_ended)
        return;
    roster_set_resting(roster, thread, false);
    uint64_t number = sample->number;
    uint32_t *link = &thread->first_slot;
    while (*link && script->slots[*link - 1].number < number)
        link = &script->slots[*link - 1].next;
    *note = (struct slot_note){*link, roster->round, .number = number};
    *link = slot + 1;
    thread->process->has_samples = true;
}

void script_gather_samples(struct script *script, bool for_ended)
{
    for (uint32_t slot = 0; script->preload->mailbox && slot < script->preload->slot_count; slot++)
        gather_sample(script, slot, for_ended);
}

void script_add_exec(struct script *script, struct polled_thread *thread)
{
    /* Its samples may be of either program. */
    for (; thread->first_slot; thread->first_slot = script->slots[thread->first_slot - 1].next)
        preload_release(script->preload, thread->first_slot - 1);
    add_line(script, thread, EVENT_EXEC, script->window.begin_ns);
}

static void add_samples(struct script *script, struct polled_thread *thread, uint64_t begin_ns,
                        uint64_t end_ns)
{
    uint64_t count = 0;
    for (uint32_t slot = thread->first_slot; slot; slot = script->slots[slot - 1].next)
        count++;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t time_ns = begin_ns + (end_ns - begin_ns) * (2 * i + 1) / (2 * count);
        add_line(script, thread, EVENT_SAMPLE, time_ns)->slot = thread->first_slot - 1;
        thread->first_slot = script->slots[thread->first_slot - 1].next;
    }
}

static uint64_t sampled_ns(const struct script *script, const struct polled_thread *thread)
{
    uint64_t sum_ns = 0;
    for (uint32_t slot = thread->first_slot; slot; slot = script->slots[slot - 1].next) {
        const struct mailbox_sample *sample = preload_peek(script->preload, slot - 1);
        sum_ns += sample ? preload_sample(script->preload, sample).weight_ns : 0;
    }
    return sum_ns;
}

static void add_run(struct script *script, struct polled_thread *thread, bool is_running,
                    uint64_t begin_ns, uint64_t end_ns)
{
    /* It arrives after those that leave at that moment. */
    if (!is_running)
        add_line(script, thread, EVENT_RUN, begin_ns + 1);
    uint64_t run_ns = script->is_paused ? 0 : end_ns - begin_ns;
    thread->process->run_ns += run_ns;
    thread->unsampled_ns += run_ns;
    /* Where the sampler has stopped for a while, its samples must not stand for that time too. */
    if (thread->process->has_samples &&
        thread->unsampled_ns >= SURELY_SAMPLED_NS + sampled_ns(script, thread)) {
        struct line *line = add_line(script, thread, EVENT_SAMPLE, begin_ns);
        line->slot = NO_SLOT;
        line->move.length_ns = thread->unsampled_ns;
        thread->unsampled_ns = 0;
        thread->process->has_lapsed = true;
    }
    if (thread->first_slot)
        thread->unsampled_ns = 0;
    add_samples(script, thread, begin_ns, end_ns);
    script->run_ns += end_ns - begin_ns;
}

static void add_block(struct script *script, struct polled_thread *thread, uint64_t time_ns,
                      struct sighting *sighting)
{
    struct ledger *ledger = &thread->ledger;
    uint64_t untold_count =
        ledger->last.block_count - MIN(ledger->block_count, ledger->last.block_count);
    struct line *line = add_line(script, thread, EVENT_BLOCK, time_ns);
    line->move.sighting = sighting;
    line->move.further_waits = (int32_t)MIN(untold_count, INT32_MAX) - 1;
    ledger->block_count = ledger->last.block_count;
}

/* A thread that is still runnable began as late as its clocks allow. In a crowd that would leave
 * all the new ones to run at the window's end. */
static uint64_t birth_ns(const struct script *script, const struct polled_thread *thread)
{
    const struct window *window = &script->window;
    const struct thread_clocks *clocks = &thread->reading.clocks;
    uint64_t age_ns = clocks->run_ns + clocks->ready_ns + window->lag_ns / 2;
    bool is_young = thread->maker_tid && thread->reading.is_runnable && !window->is_crowded;
    /* A process must not be without threads in between. */
    is_young &= thread->process->thinned_round != script->roster->round;
    return is_young ? MAX(window->end_ns - age_ns, window->begin_ns) : window->begin_ns;
}

static void add_phases(struct script *script, struct polled_thread *thread, struct window *window)
{
    const struct reading *reading = &thread->reading;
    uint64_t blocks = reading->block_count - thread->ledger.last.block_count;
    /* Then all its waiting in this window is in the wait that was sighted. */
    bool has_one_wait = blocks <= (reading->is_runnable ? 0 : 1);
    thread->blocks_often = blocks > 1;
    enum thread_state state = thread->ledger.state;
    struct phase phases[PHASE_LIMIT];
    size_t count = ledger_lay_out(&thread->ledger, reading, thread->first_slot, window, phases);
    for (size_t i = 0; i < count; state = phases[i++].state) {
        const struct phase *phase = &phases[i];
        bool is_last = i + 1 == count;
        if (phase->state == THREAD_RUNNING) {
            add_run(script, thread, state == THREAD_RUNNING, phase->begin_ns,
                    is_last ? window->end_ns : phase[1].begin_ns);
        } else if (phase->state == THREAD_READY && state != THREAD_READY) {
            add_line(script, thread, state == THREAD_RUNNING ? EVENT_PREEMPT : EVENT_WAKE,
                     phase->begin_ns);
        } else if (phase->state == THREAD_BLOCKED && state != THREAD_BLOCKED) {
            /* Only a running thread can block. */
            if (state == THREAD_READY)
                add_line(script, thread, EVENT_RUN, phase->begin_ns);
            bool is_sighted = has_one_wait || (is_last && !reading->is_runnable);
            add_block(script, thread, phase->begin_ns, is_sighted ? thread->sighting : NULL);
        }
    }
}

static void add_reading(struct script *script, struct polled_thread *thread)
{
    struct window life = script->window;
    if (!thread->is_introduced) {
        life.begin_ns = MIN(birth_ns(script, thread), life.end_ns - 1);
        add_line(script, thread, EVENT_START, life.begin_ns);
        thread->is_introduced = true;
    }
    add_phases(script, thread, life.begin_ns == script->window.begin_ns ? &script->window : &life);
}

/* Its clocks went with it. Its samples tell how long it still ran, or else its last window does. */
static void add_end(struct script *script, struct polled_thread *thread)
{
    struct window *window = &script->window;
    uint64_t length_ns = window_length_ns(window);
    bool is_first = thread->character.files.tid == thread->character.files.pid;
    bool is_blocked = thread->ledger.state == THREAD_BLOCKED;
    uint64_t run_ns = thread->process->has_samples ? sampled_ns(script, thread)
                      : is_blocked                 ? 0
                                                   : thread->ledger.last_run_ns / 2;
    run_ns = MIN(run_ns, length_ns);
    uint64_t spare_ns = length_ns - run_ns;
    /* A process's first thread is usually its last too. */
    uint64_t offset_ns = !is_blocked ? 0 : is_first ? spare_ns : spare_ns / 2;
    if (window->is_crowded && !is_first) {
        offset_ns = MIN(window->next_run_ns % length_ns, spare_ns);
        window->next_run_ns += run_ns;
    }
    bool is_running = thread->ledger.state == THREAD_RUNNING;
    if (!thread->is_introduced)
        add_line(script, thread, EVENT_START, window->begin_ns);
    if (is_running && offset_ns)
        add_line(script, thread, EVENT_PREEMPT, window->begin_ns);
    uint64_t begin_ns = window->begin_ns + offset_ns;
    add_run(script, thread, is_running && !offset_ns, begin_ns, begin_ns + run_ns);
    add_line(script, thread, EVENT_EXIT, begin_ns + MAX(run_ns, 1));
}

void script_add_thread(struct script *script, struct polled_thread *thread)
{
    g_ptr_array_add(script->threads, thread);
    if (thread->has_ended)
        thread->process->thinned_round = script->roster->round;
}

void script_lay_out(struct script *script)
{
    uint32_t cpus = MAX(script->roster->story->ingest->options.run.cpus, 1);
    uint32_t lagging_count = 0;
    for (guint i = 0; i < script->threads->len; i++) {
        const struct polled_thread *thread = script->threads->pdata[i];
        lagging_count += !thread->has_ended &&
                         ledger_may_lag(&thread->ledger, &thread->reading, &script->window);
    }
    /* Only as many as there are CPUs can be on one. */
    script->window.lag_ns =
        (uint64_t)((double)script->window.tick_ns * cpus / MAX(lagging_count, cpus));
    script->window.is_crowded = script->threads->len > cpus + 1;
    for (guint i = 0; i < script->threads->len; i++) {
        struct polled_thread *thread = script->threads->pdata[i];
        (thread->has_ended ? add_end : add_reading)(script, thread);
    }
}

static void tell_sample(const struct script *script, const struct line *line, struct thread *thread)
{
    struct polled_process *process = ((struct polled_thread *)line->move.character)->process;
    if (line->slot == NO_SLOT) {
        struct event_record rest = {.kind = EVENT_SAMPLE,
                                    .cpu = line->move.cpu,
                                    .amount = line->move.length_ns,
                                    .flags = EVENT_PRESUMED};
        if (thread)
            tasks_add_event(script->roster->story->ingest, &rest, thread, NULL, 0);
        return;
    }
    const struct mailbox_sample *sample = preload_peek(script->preload, line->slot);
    if (sample && thread) {
        if (sample->unload_count > process->unload_count)
            tasks_forget_mappings(thread->process);
        process->unload_count = MAX(sample->unload_count, process->unload_count);
        struct taken_sample taken = preload_sample(script->preload, sample);
        samples_add(script->roster->story->ingest, thread, line->move.cpu, &taken);
    }
    preload_release(script->preload, line->slot);
}

static void tell_line(const struct script *script, const struct line *line)
{
    struct story *story = script->roster->story;
    const struct move *move = &line->move;
    struct polled_thread *thread = (struct polled_thread *)move->character;
    const struct thread_files *files = &thread->character.files;
    ingest_advance(story->ingest, move->time_ns);
    if (move->kind == EVENT_SAMPLE) {
        tell_sample(script, line, character_thread(move->character, story));
    } else if (move->kind == EVENT_START) {
        story_introduce(story, move->character, thread->maker_tid,
                        *thread->name ? thread->name : NULL, move->time_ns);
        /* A child may have run a new program already. */
        if (files->tid == files->pid)
            tasks_forget_mappings(character_thread(move->character, story)->process);
    } else if (move->kind == EVENT_EXEC) {
        tasks_exec(story->ingest, move->time_ns, move->cpu, files->pid, thread->name);
        tasks_forget_mappings(tasks_find_process(story->ingest, files->pid));
        character_forget(move->character);
        thread->process->unload_count = 0;
    } else {
        story_tell(story, move);
    }
    if (move->kind == EVENT_EXIT)
        roster_remove(script->roster, thread);
}

static int compare_lines(const void *first_pointer, const void *second_pointer)
{
    const struct move *first = first_pointer;
    const struct move *second = second_pointer;
    return (first->time_ns > second->time_ns) - (first->time_ns < second->time_ns);
}

void script_tell(struct script *script)
{
    g_array_sort(script->lines, compare_lines);
    for (guint i = 0; i < script->lines->len; i++)
        tell_line(script, &g_array_index(script->lines, struct line, i));
    g_array_set_size(script->lines, 0);
    g_ptr_array_set_size(script->threads, 0);
}
