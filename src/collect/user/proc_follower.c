/* Follows a program where perf events are refused, by polling /proc. */
#include <sys/resource.h>

#include "base/units.h"
#include "collect/process_status.h"
#include "collect/user/follower.h"
#include "collect/user/hunt.h"
#include "collect/user/script.h"

#define SHORTEST_WINDOW_NS (10 * NS_PER_MS)
#define LONGEST_WINDOW_NS (40 * NS_PER_MS)
/* A thread that has done nothing for this long is polled only in its turn. */
#define REST_AFTER_NS (100 * NS_PER_MS)
/* Less CPU time than this, and than this share of it, may go unseen without a word. */
#define NOTABLE_UNSEEN_NS (50 * NS_PER_MS)
#define NOTABLE_UNSEEN_SHARE 0.1

enum {
    /* Each takes a microsecond or two. */
    RESTING_POLLS_PER_ROUND = 32,
    /* A window is at least this many times as long as the last poll took. */
    REST_FACTOR = 30,
};

struct proc_follower {
    struct follower base;
    struct story *story;
    struct preload preload;
    GError *preload_failure;
    struct roster roster;
    struct script script;
    struct hunt hunt;
    bool has_launched;
    bool has_seen_end; /* of a thread, in this round */
};

static struct polled_thread *adopt(struct proc_follower *follower, uint32_t pid, uint32_t tid)
{
    struct polled_thread *thread = roster_add(&follower->roster, pid, tid, 0);
    struct ledger *ledger = &thread->ledger;
    thread_read_clocks(&thread->character.files, &ledger->last.clocks);
    thread_read_block_count(&thread->character.files, &ledger->last.block_count);
    ledger->run_ns = ledger->last.clocks.run_ns;
    ledger->ready_ns = ledger->last.clocks.ready_ns;
    thread->told_block_count = ledger->last.block_count;
    return thread;
}

static bool follow(struct follower *base, pid_t pid, bool is_new, GError **error G_GNUC_UNUSED)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    if (!is_new)
        return true;
    follower->has_launched = true;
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

static void gather_samples(struct proc_follower *follower)
{
    struct roster *roster = &follower->roster;
    for (uint32_t slot = 0; follower->preload.mailbox && slot < follower->preload.slot_count;
         slot++) {
        const struct mailbox_sample *sample = preload_peek(&follower->preload, slot);
        if (!sample)
            continue;
        uint32_t pid = sample->pid;
        uint32_t tid = sample->tid;
        struct polled_thread *thread = roster_find(roster, tid);
        if (!thread && roster_find(roster, pid))
            thread = roster_add(roster, pid, tid, pid);
        if (thread) {
            roster_set_resting(roster, thread, false);
            script_add_sample(&follower->script, thread, slot);
        } else {
            preload_release(&follower->preload, slot);
        }
    }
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
    if (is_first && known && process->image && facts->image != process->image)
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
    bool is_program = !thread->maker_tid;
    if (thread->is_introduced || thread->first_slot || is_program) {
        thread->has_ended = true;
        script_add_thread(&follower->script, thread);
        follower->has_seen_end = true;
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
    gather_samples(follower);
    poll_threads(follower);
    script_lay_out(&follower->script);
    hunt_run(&follower->hunt, follower->script.threads);
    cost_ns = own_cpu_time_ns() - cost_ns;
    script_tell(&follower->script);

    /* A window must hold a tick, and stay out of step with whatever repeats. */
    uint64_t length_ns =
        CLAMP(REST_FACTOR * cost_ns, MAX(SHORTEST_WINDOW_NS, window->tick_ns), LONGEST_WINDOW_NS);
    follower->story->blur_ns = length_ns;
    return (uint64_t)(g_random_double_range(1, 1.25) * (double)length_ns);
}

static void sample(struct follower *base, bool is_wanted)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    preload_pause(&follower->preload, !is_wanted);
    follower->script.is_paused = !is_wanted;
}

static void note_unsampled(const struct proc_follower *follower)
{
    GPtrArray *names = follower->roster.unsampled;
    g_autofree char *note = NULL;
    if (follower->preload_failure) {
        note = g_strdup_printf(
            "Hotspots need more privilege here. The sampler cannot be preloaded: %s.",
            follower->preload_failure->message);
    } else if (!follower->preload.mailbox) {
        note = g_strdup("Hotspots need more privilege here, since the sampler cannot be preloaded "
                        "into a running process.");
    } else if (names->len) {
        note = g_strdup_printf(
            "Hotspots of %s%s need more privilege: the sampler cannot be preloaded into a program "
            "that is static, setuid or uses SIGURG itself.",
            (const char *)names->pdata[0], names->len > 1 ? " and others" : "");
    }
    if (note)
        ingest_add_note(follower->story->ingest, note);
}

static void note_unseen(const struct proc_follower *follower)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    uint64_t used_ns = (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
                       (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
    uint64_t unseen_ns = used_ns - MIN(follower->script.run_ns, used_ns);
    double share = (double)unseen_ns / (double)MAX(used_ns, 1);
    if (!follower->has_launched || unseen_ns < NOTABLE_UNSEEN_NS || share < NOTABLE_UNSEEN_SHARE)
        return;
    g_autofree char *note = g_strdup_printf("%.0f%% of the CPU time is missing: it was in threads "
                                            "or processes that ended between two polls.",
                                            100 * share);
    ingest_add_note(follower->story->ingest, note);
}

static void stop(struct follower *base)
{
    struct proc_follower *follower = (struct proc_follower *)base;
    roster_clear(&follower->roster);
    note_unsampled(follower);
    note_unseen(follower);
    if (follower->preload.mailbox)
        samples_note_loss(follower->story->ingest, follower->preload.mailbox->dropped_count);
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
