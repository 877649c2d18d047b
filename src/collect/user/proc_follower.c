/* Follows a program where perf events are refused, by polling /proc. */
#include "base/units.h"
#include "collect/process_status.h"
#include "collect/user/follower.h"
#include "collect/user/hunt.h"
#include "collect/user/omissions.h"
#include "collect/user/script.h"

#define SHORTEST_WINDOW_NS (10 * NS_PER_MS)
/* A thread that has done nothing for this long is polled only in its turn. */
#define REST_AFTER_NS (100 * NS_PER_MS)

enum {
    /* Each takes a microsecond or two. */
    RESTING_POLLS_PER_ROUND = 32,
};

struct proc_follower {
    struct follower base;
    struct story *story;
    struct preload preload;
    GError *preload_failure;
    struct roster roster;
    struct script script;
    struct hunt hunt;
    uint64_t earlier_ns; /* the CPU time of the processes that were attached to, until then */
    bool has_seen_end;   /* of a thread, in this round */
};

static struct polled_thread *adopt(struct proc_follower *follower, uint32_t pid, uint32_t tid)
{
    struct polled_thread *thread = roster_add(&follower->roster, pid, tid, 0);
    struct reading reading = {0};
    thread_read_clocks(&thread->character.files, &reading.clocks);
    thread_read_block_count(&thread->character.files, &reading.block_count);
    ledger_rebase(&thread->ledger, &reading);
    return thread;
}

static bool follow(struct follower *base, pid_t pid, bool is_new, GError **error G_GNUC_UNUSED)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    if (!is_new)
        return true;
    adopt(follower, (uint32_t)pid, (uint32_t)pid);
    follower->script.window.end_ns = monotonic_ns();
    return true;
}

static void find_first_state(struct proc_follower *follower, struct polled_thread *thread)
{
    struct thread_facts facts;
    if (!thread_read_facts(&thread->character.files, &facts) || facts.state == 'R')
        return;
    thread->ledger.state = THREAD_BLOCKED;
    thread->ledger.last.is_runnable = false;
    thread->sighting = character_sight(&thread->character, &follower->story->lookout);
    story_tell(follower->story,
               &(struct move){0, &thread->character, EVENT_BLOCK, facts.cpu, thread->sighting});
}

static void take_census(struct follower *base, pid_t pid)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    g_autoptr(GArray) tids = process_threads(pid);
    follower->earlier_ns += omissions_family_cpu_ns(pid);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    /* A wait may name any thread as the owner of its lock, so all begin first. */
    for (guint i = 0; i < tids->len; i++) {
        uint32_t tid = g_array_index(tids, uint32_t, i);
        if (roster_find(&follower->roster, tid))
            continue;
        struct polled_thread *thread = adopt(follower, (uint32_t)pid, tid);
        story_introduce(follower->story, &thread->character, 0, NULL, 0);
        thread->is_introduced = true;
        roster_shun_children(&follower->roster, tid);
        g_ptr_array_add(found, thread);
    }
    for (guint i = 0; i < found->len; i++)
        find_first_state(follower, found->pdata[i]);
}

static void release(struct follower *base, pid_t pid)
{
    roster_shun(&((struct proc_follower *)base)->roster, (uint32_t)pid);
}

/* While a process starts its program, or may not be looked into, only a new name shows an exec. */
static bool has_new_program(const struct polled_process *process, const struct thread_facts *facts,
                            bool is_renamed)
{
    if (process->image && facts->image)
        return process->image != facts->image;
    return is_renamed && *process->name && facts->thread_count == 1;
}

static void note_facts(struct proc_follower *follower, struct polled_thread *thread,
                       const struct thread_facts *facts)
{
    struct polled_process *process = thread->process;
    struct thread *known = character_thread(&thread->character, follower->story);
    bool is_first = thread->character.files.tid == process->pid;
    bool is_renamed = strcmp(thread->name, facts->name) != 0;
    thread->cpu = facts->cpu;
    memcpy(thread->name, facts->name, sizeof thread->name);
    if (is_first && known && has_new_program(process, facts, is_renamed))
        script_add_exec(&follower->script, thread);
    else if (known && is_renamed)
        tasks_rename(follower->story->ingest, known->tid, facts->name);
    if (is_first) {
        process->image = facts->image;
        memcpy(process->name, facts->name, sizeof process->name);
    }
    /* It may have loaded a library, so an unknown address is worth another look at once. */
    if (known && facts->memory_size != process->memory_size)
        known->process->mappings_read_ns = 0;
    process->memory_size = facts->memory_size;
    story_check_affinity(follower->story, &thread->character);
}

static void end_thread(struct proc_follower *follower, struct polled_thread *thread)
{
    if (thread->is_introduced || thread->first_slot || !thread->maker_tid) {
        thread->has_ended = true;
        script_add_thread(&follower->script, thread);
        follower->has_seen_end = true;
        /* Others may outlive it that no poll has found yet. */
        roster_find_threads(&follower->roster, thread);
    } else {
        roster_remove(&follower->roster, thread);
    }
}

static void poll_thread(struct proc_follower *follower, struct polled_thread *thread)
{
    struct roster *roster = &follower->roster;
    struct thread_files *files = &thread->character.files;
    const struct reading *last = &thread->ledger.last;
    uint64_t now_ns = follower->script.window.end_ns;
    bool was_away = thread->visited_round + 1 != roster->round;
    thread->visited_round = roster->round;

    struct reading *reading = &thread->reading;
    *reading = *last;
    bool is_there = thread_read_clocks(files, &reading->clocks);
    bool has_stirred = !is_there || last->is_runnable ||
                       memcmp(&reading->clocks, &last->clocks, sizeof last->clocks) != 0;
    if (!has_stirred) {
        thread->polled_ns = now_ns;
        if (!ledger_is_settled(&thread->ledger) || thread->first_slot)
            script_add_thread(&follower->script, thread);
        else if (files->tid != files->pid && now_ns - thread->stirred_ns > REST_AFTER_NS)
            roster_set_resting(roster, thread, true);
        return;
    }
    struct thread_facts facts = {0};
    if (!is_there || !thread_read_facts(files, &facts)) {
        if (*facts.name)
            memcpy(thread->name, facts.name, sizeof thread->name);
        end_thread(follower, thread);
        return;
    }
    reading->is_runnable = facts.state == 'R';
    if (reading->clocks.run_count != last->clocks.run_count || !reading->is_runnable)
        thread_read_block_count(files, &reading->block_count);
    if (thread->polled_ns &&
        ledger_has_jumped(&thread->ledger, reading,
                          monotonic_ns() - thread->polled_ns + 2 * follower->script.window.tick_ns))
        ledger_rebase(&thread->ledger, reading);
    thread->polled_ns = now_ns;
    note_facts(follower, thread, &facts);
    hunt_renew_sighting(&follower->hunt, thread,
                        thread->stirred_ns == follower->script.window.begin_ns);
    script_add_thread(&follower->script, thread);
    thread->stirred_ns = now_ns;
    if (thread->is_resting)
        roster_set_resting(roster, thread, false);
    roster_find_offspring(roster, thread, facts.thread_count, was_away);
}

/* Threads that are found meanwhile join the end of the queue. */
static void poll_active_threads(struct proc_follower *follower)
{
    for (bool has_polled = true; has_polled;) {
        has_polled = false;
        for (GList *link = follower->roster.active.head; link;) {
            struct polled_thread *thread = link->data;
            link = link->next;
            if (thread->visited_round != follower->roster.round) {
                poll_thread(follower, thread);
                has_polled = true;
            }
        }
    }
}

/* The end of a thread often ends another's long wait, so then all have their turn. */
static void poll_threads(struct proc_follower *follower)
{
    GQueue *resting = &follower->roster.resting;
    follower->has_seen_end = false;
    poll_active_threads(follower);
    guint count =
        follower->has_seen_end ? resting->length : MIN(resting->length, RESTING_POLLS_PER_ROUND);
    for (guint i = 0; i < count; i++) {
        struct polled_thread *thread = resting->head->data;
        roster_set_resting(&follower->roster, thread, true);
        if (thread->visited_round != follower->roster.round)
            poll_thread(follower, thread);
    }
    poll_active_threads(follower);
}

static uint64_t advance(struct follower *base, uint64_t watermark_ns)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    struct ingest *ingest = follower->story->ingest;
    struct window *window = &follower->script.window;
    if (!ingest->started)
        ingest_start(ingest, window->end_ns);
    uint64_t begin_ns = MAX(window->end_ns, ingest->now_ns);
    if (watermark_ns <= begin_ns)
        return 0;
    *window = (struct window){begin_ns, watermark_ns, window->tick_ns};

    uint64_t cost_ns = own_cpu_time_ns();
    roster_begin_round(&follower->roster);
    script_gather_samples(&follower->script, false);
    poll_threads(follower);
    script_gather_samples(&follower->script, true);
    script_lay_out(&follower->script);
    hunt_run(&follower->hunt, follower->script.threads);
    cost_ns = own_cpu_time_ns() - cost_ns;
    script_tell(&follower->script);

    /* A window must hold a tick, and stay out of step with whatever repeats. */
    uint64_t length_ns = follower_rest_ns(cost_ns, MAX(SHORTEST_WINDOW_NS, window->tick_ns));
    follower->story->blur_ns = length_ns;
    return (uint64_t)(g_random_double_range(1, 1.25) * (double)length_ns);
}

static void sample(struct follower *base, bool is_wanted)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    preload_pause(&follower->preload, !is_wanted);
    follower->script.is_paused = !is_wanted;
}

static void stop(struct follower *base)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    omissions_note_unseen(&follower->roster, follower->earlier_ns, follower->script.run_ns);
    roster_clear(&follower->roster);
    omissions_note_unsampled(&follower->roster, follower->preload.mailbox,
                             follower->preload_failure);
    if (follower->preload.mailbox && follower->preload.mailbox->dropped_count)
        samples_note_loss(follower->story->ingest);
    preload_deinit(&follower->preload);
}

static void destroy(struct follower *base)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    script_deinit(&follower->script);
    roster_deinit(&follower->roster);
    preload_deinit(&follower->preload);
    g_clear_error(&follower->preload_failure);
    hunt_deinit(&follower->hunt);
    g_strfreev(base->environment);
    g_free(follower);
}

struct follower *proc_follower_create(struct story *story, uint32_t rate_hz, bool preloads)
{
    static const struct follower_methods methods = {follow, take_census, release, advance,
                                                    sample, stop,        destroy};
    struct proc_follower *follower = g_new(struct proc_follower, 1);
    *follower = (struct proc_follower){
        {&methods, MEASURE_SWITCHES | MEASURE_SIGHTED_WAITS | MEASURE_POLLED_STATES}, story};
    if (preloads)
        follower->base.environment =
            preload_init(&follower->preload, rate_hz, &follower->preload_failure);
    if (follower->base.environment) {
        follower->base.measures |= MEASURE_SAMPLES;
        follower->base.rate_hz = preload_rate_hz(rate_hz);
    }
    hunt_init(&follower->hunt, &story->lookout);
    roster_init(&follower->roster, story);
    script_init(&follower->script, &follower->roster, &follower->preload);
    return &follower->base;
}
