#include "collect/user/story.h"

#include "base/units.h"
#include "collect/process_status.h"

/* Waking an idle CPU takes less, so a thread that left its CPU this recently may be the waker. */
#define HANDOVER_NS (100 * NS_PER_US)

/* Each length of wait is eight times the one before. The last may be any idle wait. */
#define SHORTEST_LENGTH_NS (64 * NS_PER_US)
#define LENGTH_FACTOR 8

void story_deinit(struct story *story)
{
    open_files_deinit(&story->lookout.files);
}

void character_init(struct character *character, uint32_t pid, uint32_t tid)
{
    *character = (struct character){0};
    thread_files_init(&character->files, pid, tid);
}

static void stop_running(struct story *story, struct character *character)
{
    if (character->running_link.data)
        g_queue_unlink(&story->running, &character->running_link);
    character->running_link.data = NULL;
}

void character_forget(struct character *character)
{
    for (size_t length = 0; length < WAIT_LENGTH_COUNT; length++)
        sighting_assign(&character->examples[length], NULL);
    haunts_clear(&character->haunts);
}

void character_deinit(struct character *character, struct story *story)
{
    stop_running(story, character);
    character_forget(character);
    sighting_assign(&character->wait, NULL);
    thread_files_deinit(&character->files);
}

struct thread *character_thread(const struct character *character, const struct story *story)
{
    return tasks_find_thread(story->ingest, character->files.tid);
}

struct sighting *character_sight(struct character *character, struct lookout *lookout)
{
    return sighting_take(lookout, &character->files, &character->haunts);
}

static int length_of(uint64_t length_ns)
{
    int length = 0;
    for (uint64_t limit_ns = SHORTEST_LENGTH_NS;
         length_ns >= limit_ns && length < WAIT_LENGTH_COUNT - 1; limit_ns *= LENGTH_FACTOR)
        length++;
    return length;
}

void character_learn(struct character *character, struct sighting *sighting, uint64_t length_ns)
{
    sighting_assign(&character->examples[length_of(length_ns)], sighting);
}

/* A long wait says nothing about much shorter ones, nor they about it. */
static struct sighting *find_example(const struct character *character, uint64_t length_ns)
{
    const int longest = WAIT_LENGTH_COUNT - 1;
    int wanted = length_of(length_ns);
    for (int distance = 0; distance < longest; distance++) {
        for (int length = wanted - distance; length <= wanted + distance;
             length += MAX(2 * distance, 1)) {
            if (length >= 0 && length <= longest && character->examples[length] &&
                (MAX(length, wanted) < longest || distance <= 1))
                return character->examples[length];
        }
    }
    return NULL;
}

void story_introduce(struct story *story, struct character *character, uint32_t maker_tid,
                     const char *name, uint64_t time_ns)
{
    struct thread_files *files = &character->files;
    struct thread *maker = tasks_find_thread(story->ingest, maker_tid);
    struct thread_facts facts = {.name = "[unknown]"};
    if (!name && !maker)
        thread_read_facts(files, &facts);
    bool shares_ids = maker && !maker->own_id.namespace_key && files->tid != files->pid;
    tasks_add_thread(story->ingest,
                     &(struct thread_report){
                         .time_ns = time_ns,
                         .key = files->tid,
                         .tid = files->tid,
                         .own_id = shares_ids ? (struct own_id){0} : thread_read_own_id(files),
                         .process_key = files->pid,
                         .pid = files->pid,
                         .name = name
                                     ?: maker ? maker->name
                                              : facts.name,
                         .allowed_cpus = process_allowed_cpus((pid_t)files->tid)
                                             ?: maker ? maker->allowed_cpus
                                                      : 0,
                         .maker = maker,
                     });
}

void story_check_affinity(const struct story *story, const struct character *character)
{
    struct thread *thread = character_thread(character, story);
    uint32_t count = process_allowed_cpus((pid_t)character->files.tid);
    if (thread && count && count != thread->allowed_cpus)
        tasks_set_allowed_cpus(story->ingest, thread, count);
}

static bool is_within_reach(const struct character *waiter, uint32_t pid)
{
    return waiter->wait->reach &
           (pid == waiter->files.pid ? REACH_OWN_PROCESS : REACH_OTHER_PROCESSES);
}

/* The recording's id for it, or 0. `owner` is that of a thread that is more likely than any. */
static uint32_t presume_waker(const struct story *story, const struct character *waiter,
                              const struct thread *thread, uint32_t owner)
{
    uint32_t runner = 0;
    for (const GList *link = story->running.head; link && (!runner || owner); link = link->next) {
        const struct thread *other = character_thread(link->data, story);
        if (other && other->id == owner)
            return owner;
        if (other && !runner && is_within_reach(waiter, other->process->pid))
            runner = other->id;
    }
    for (const struct departure *last = story->departures;
         last < story->departures + DEPARTURE_COUNT; last++) {
        uint64_t since_ns = story->ingest->now_ns - last->time_ns;
        if (last->thread != thread->id && is_within_reach(waiter, last->pid) &&
            since_ns <= (runner && last->thread != owner ? HANDOVER_NS : story->blur_ns))
            return last->thread;
    }
    return runner;
}

static void note_departure(struct story *story, const struct thread *thread)
{
    struct departure *departures = story->departures;
    size_t older = 0;
    while (older < DEPARTURE_COUNT - 1 && departures[older].thread != thread->id)
        older++;
    memmove(departures + 1, departures, older * sizeof *departures);
    departures[0] = (struct departure){thread->id, thread->process->pid, story->ingest->now_ns};
}

static bool has_timed_out(const struct story *story, const struct character *character)
{
    struct sighting *wait = character->wait;
    if (!character->is_wait_sighted)
        return wait->has_timed_out;
    uint64_t deadline_ns =
        wait->timeout_ns ? character->blocked_ns + wait->timeout_ns : wait->deadline_ns;
    wait->has_timed_out = deadline_ns && story->ingest->now_ns + story->blur_ns / 2 >= deadline_ns;
    return wait->has_timed_out;
}

static void wake(struct story *story, struct character *character, struct thread *thread,
                 uint32_t cpu)
{
    struct ingest *ingest = story->ingest;
    struct event_record event = {.kind = EVENT_WAKE, .cpu = cpu, .thread = thread->id};
    if (character->wait && has_timed_out(story, character)) {
        event.flags = EVENT_BY_INTERRUPT;
    } else if (character->wait && character->wait->reach) {
        event.other = presume_waker(story, character, thread, thread->awaited_owner);
        /* Only the release of a lock by its known owner tells who held it. */
        if (event.other && event.other == thread->awaited_owner)
            event.flags = EVENT_IN_FUTEX;
    }
    event.flags |= EVENT_PRESUMED;
    sighting_assign(&character->wait, NULL);
    if (ingest->is_paused) {
        tasks_add_event(ingest, &event, thread, NULL, 0);
        return;
    }
    /* The waker may have left its CPU, so it is not taken to be running. */
    thread->state = THREAD_READY;
    ingest_add_event(ingest, &event);
}

static void describe_block(struct story *story, const struct move *move, struct thread *thread,
                           struct event_record *event)
{
    struct character *character = move->character;
    sighting_assign(&character->wait, move->sighting ?: find_example(character, move->length_ns));
    story->unexplained_ns += character->wait ? 0 : move->length_ns;
    character->is_wait_sighted = move->sighting != NULL;
    character->blocked_ns = story->ingest->now_ns;
    event->further_waits = move->further_waits;
    if (character->wait && story->ingest->started)
        sighting_describe(character->wait, story->ingest, thread->process, event);
    if (move->sighting)
        event->owner = tasks_thread_known_to(story->ingest, thread, move->sighting->owner);
}

void story_tell(struct story *story, const struct move *move)
{
    struct ingest *ingest = story->ingest;
    struct character *character = move->character;
    struct thread *thread = character_thread(character, story);
    uint64_t now_ns = ingest_advance(ingest, move->time_ns);
    stop_running(story, character);
    if (!thread)
        return;
    if (thread->state == THREAD_BLOCKED)
        wake(story, character, thread, move->cpu);
    if (move->kind == EVENT_WAKE)
        return;

    struct event_record event = {.kind = move->kind, .cpu = move->cpu};
    if (move->kind == EVENT_RUN) {
        event.flags = EVENT_PRESUMED;
        character->running_link.data = character;
        g_queue_push_head_link(&story->running, &character->running_link);
    } else {
        note_departure(story, thread);
    }
    if (move->kind == EVENT_BLOCK)
        describe_block(story, move, thread, &event);
    /* Its CPU clock is not known, so that is made to agree with the time that it ran. */
    uint64_t ran_ns = thread->state == THREAD_RUNNING ? now_ns - thread->arrived_ns : 0;
    tasks_add_event(ingest, &event, thread, NULL, thread->cpu_clock_ns + ran_ns);
}
