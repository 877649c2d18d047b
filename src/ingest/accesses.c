#include "ingest/accesses.h"

#include "ingest/regions.h"
#include "ingest/words.h"

enum {
    /* A name takes the recorder some 0.1 ms, so after the first few each must be earned. */
    FREE_NAME_COUNT = 32,
    SAMPLES_PER_NAME = 100,
    /* Code that is at a new line every time has its memory named at this stall, and at twice and
     * four times as many. */
    STALLS_UNTIL_NAMED = 16,
};

/* A thread that a sample or a watchpoint has stopped. */
struct scene {
    struct ingest *ingest;
    struct thread *thread;
    uint32_t cpu;
    uint32_t stack;
    const struct stack_copy *copy;
    struct module *module;
    struct stopped_thread stopped;
};

static bool read_steady_word(const void *context, uint64_t address, uint64_t *value)
{
    const struct scene *scene = context;
    return steady_words_read(&scene->ingest->steady_words, scene->thread->process->id,
                             scene->thread->tid, address, value);
}

/* NULL if the thread's code has no file. */
static struct access_finder *prepare(struct scene *scene)
{
    scene->stopped =
        (struct stopped_thread){&scene->copy->registers, .stack = {stack_copy_read, scene->copy},
                                .steady = {read_steady_word, scene}};
    scene->module = dictionary_innermost(&scene->ingest->dictionary, scene->stack,
                                         &scene->stopped.code_address);
    return scene->module ? module_access_finder(scene->module) : NULL;
}

static bool is_due_a_name(const struct scene *scene, const struct warm_line *line, uint32_t stack)
{
    if (line && line->heat > 1)
        return warm_line_is_notable(line);
    struct pair_map *counts = &scene->ingest->dictionary.current.cold_stalls;
    uint64_t count = pair_map_get(counts, scene->thread->process->id, stack) + 1;
    pair_map_set(counts, scene->thread->process->id, stack, count);
    return count == STALLS_UNTIL_NAMED || count == 2 * STALLS_UNTIL_NAMED ||
           count == 4 * STALLS_UNTIL_NAMED;
}

static bool name(const struct scene *scene, const struct event_record *event)
{
    struct ingest *ingest = scene->ingest;
    regions_declare(ingest, scene->thread->process, event->address);
    if (ingest->access_name_count >= FREE_NAME_COUNT + ingest->sample_count / SAMPLES_PER_NAME)
        return false;
    bool is_new = words_name_accessed(ingest, scene->thread, event, scene->copy);
    ingest->access_name_count += is_new;
    return is_new;
}

static bool is_renewed(const struct scene *scene, struct warm_line *line, uint64_t address)
{
    bool is_known = line->landmark;
    uint64_t before = line->origin;
    line->landmark = line->landmark ?: address;
    line->origin = regions_origin(scene->ingest, scene->thread->process, line->landmark);
    return is_known && line->origin != before;
}

static void add_access(const struct scene *scene, const struct access *access,
                       struct warm_line *line, uint32_t flags)
{
    struct dictionary *dictionary = &scene->ingest->dictionary;
    struct event_record event = {
        .kind = EVENT_ACCESS,
        .cpu = scene->cpu,
        .thread = scene->thread->id,
        .stack = dictionary_add_frame(dictionary, dictionary_caller(dictionary, scene->stack),
                                      scene->module, access->code_address),
        .address = access->address,
        .amount = access->size,
        .flags = flags | (access->writes ? ACCESS_WRITES : 0) |
                 (access->is_foreseen ? ACCESS_FORESEEN : 0) |
                 (line && line->heat > 1 ? ACCESS_HOT : 0),
    };
    /* A thread that only a watchpoint finds has to be watched again. */
    if (line && !(flags & ACCESS_WATCHED)) {
        line->users |= warm_line_user(scene->thread->id);
        line->is_written |= access->writes;
    }
    if (line && warm_line_is_notable(line) && is_renewed(scene, line, access->address))
        event.flags |= ACCESS_RENEWED;
    if (is_due_a_name(scene, line, event.stack) && name(scene, &event))
        event.flags |= ACCESS_NAMED;
    ingest_add_event(scene->ingest, &event);
}

static void add_stall(const struct scene *scene, const struct access *access)
{
    struct ingest *ingest = scene->ingest;
    struct warm_line *line =
        access->is_foreseen
            ? NULL
            : heat_add(&ingest->heat, scene->thread->process->id, access->address, ingest->now_ns);
    if (line)
        line->staller = scene->thread->key;
    bool is_sequential =
        (!line || line->heat == 1) &&
        access_finder_is_sequential(module_access_finder(scene->module), access->code_address);
    add_access(scene, access, line, ACCESS_STALLS | (is_sequential ? ACCESS_SEQUENTIAL : 0));
}

/* An access that did not stall matters only on a line that another thread stalls on. */
static void add_if_shared(const struct scene *scene, const struct access *access)
{
    const struct thread *thread = scene->thread;
    struct warm_line *line = heat_find(&scene->ingest->heat, thread->process->id, access->address);
    if (line && line->heat > 1 && line->users & ~warm_line_user(thread->id) &&
        (access->writes || line->is_written))
        add_access(scene, access, line, 0);
}

static bool is_on_shared_line(const struct scene *scene, const struct access *access)
{
    const struct warm_line *line =
        heat_find(&scene->ingest->heat, scene->thread->process->id, access->address);
    return line && !access->is_foreseen && line->is_written &&
           line->users & ~warm_line_user(scene->thread->id);
}

/* A store that waits for its line holds up whatever comes after it, so a line that another thread
 * uses is the likelier cause than a later access. */
static void move_stall(const struct scene *scene, struct access *accesses, size_t count)
{
    size_t chosen = 0;
    while (chosen < count && !is_on_shared_line(scene, &accesses[chosen]))
        chosen++;
    for (size_t i = 0; chosen < count && i < count; i++)
        accesses[i].is_stalled = i == chosen;
}

static bool is_repeated(const struct access *accesses, size_t index)
{
    for (size_t i = 0; i < index; i++) {
        if (accesses[i].address == accesses[index].address &&
            accesses[i].writes >= accesses[index].writes)
            return true;
    }
    return false;
}

void accesses_add_sampled(struct ingest *ingest, struct thread *thread,
                          const struct event_record *sample, const struct stack_copy *copy)
{
    if (!ingest->started || ingest->is_paused || sample->flags & EVENT_IN_KERNEL)
        return;
    size_t place = ingest->sample_count % RECENT_SAMPLE_COUNT;
    ingest->heat.recent_samples[place].thread = thread->key;
    ingest->heat.recent_samples[place].time_ns = ingest->now_ns;

    struct scene scene = {ingest, thread, sample->cpu, sample->stack, copy};
    struct access_finder *finder = prepare(&scene);
    struct access accesses[ACCESS_LIMIT];
    size_t count = finder ? access_finder_find(finder, &scene.stopped, accesses) : 0;
    move_stall(&scene, accesses, count);
    for (size_t i = 0; i < count; i++) {
        if (accesses[i].is_stalled)
            add_stall(&scene, &accesses[i]);
        else if (!accesses[i].is_foreseen && !is_repeated(accesses, i))
            add_if_shared(&scene, &accesses[i]);
    }
}

void accesses_add_watched(struct ingest *ingest, struct thread *thread,
                          const struct watch_report *report)
{
    ingest_add_event(ingest, &(struct event_record){.kind = EVENT_WATCH,
                                                    .cpu = report->cpu,
                                                    .thread = thread->id,
                                                    .address = report->word,
                                                    .amount = report->interval_ns});
    struct scene scene = {ingest, thread, report->cpu, report->stack, report->copy};
    struct access_finder *finder = report->interval_ns ? prepare(&scene) : NULL;
    struct access access;
    /* In another process the line may have no warmth of its own. */
    if (finder && access_finder_find_watched(finder, &scene.stopped, report->word, &access))
        add_access(&scene, &access,
                   &(struct warm_line){.heat = UINT32_MAX, .stall_count = UINT64_MAX},
                   ACCESS_WATCHED);
}
