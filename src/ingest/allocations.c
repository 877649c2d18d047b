#include "ingest/allocations.h"

#include "base/text.h"
#include "base/units.h"

enum {
    /* An allocator's functions call each other, and one allocator may draw on another. */
    OPEN_CALL_LIMIT = 4,
    /* Frames and keys. Two generations of this many take under 80 MB. */
    SITE_ENTRY_LIMIT = 400000,
    /* Up to 64 µs: a probe takes from under 1 µs to some 15 µs. */
    INTERVAL_STEP_NS = 32,
    INTERVAL_STEP_COUNT = 2048,
    /* A third of the hits are returns, and at least half of those are quick. */
    QUICK_HIT_DIVISOR = 6,
};

struct open_call {
    struct allocator_event event;
    uint64_t size;
    uint32_t site;
};

struct open_calls {
    struct open_call calls[OPEN_CALL_LIMIT]; /* outermost first */
    uint32_t count;
    struct open_call last_probed; /* has no site if that was a free */
};

struct allocations {
    struct dictionary sites;
    const struct heap_losses *losses;
    uint64_t allocation_count;
    uint64_t free_count;
    uint64_t hit_count;
    uint64_t
        intervals[INTERVAL_STEP_COUNT]; /* how many hits came this long after their thread's last */
    uint64_t hits_before_exec;          /* of the probed process, which is the first */
    bool was_full;
};

struct allocations *allocations_create(const struct heap_losses *losses)
{
    struct allocations *allocations = g_new0(struct allocations, 1);
    allocations->losses = losses;
    dictionary_init(&allocations->sites, NULL, NULL);
    return allocations;
}

void allocations_destroy(struct allocations *allocations)
{
    dictionary_deinit(&allocations->sites);
    g_free(allocations);
}

struct dictionary *allocations_sites(struct allocations *allocations)
{
    return &allocations->sites;
}

static bool ends_in_probes(const struct ingest *ingest, const struct dictionary *dictionary,
                           uint32_t stack)
{
    const struct module *outermost = NULL;
    for (uint64_t address; stack >= STACK_FIRST_ID; stack = dictionary_caller(dictionary, stack))
        outermost = dictionary_innermost(dictionary, stack, &address);
    return outermost == ingest->modules.probes;
}

/* After a loss, the thread may have gone on to another call. */
static bool is_current(const struct open_call *call, uint64_t loss_count)
{
    return call->site >= STACK_FIRST_ID && call->event.loss_count == loss_count;
}

/* The stack is in `dictionary`, and so is the result. */
static uint32_t mend(struct ingest *ingest, const struct open_calls *open, uint64_t loss_count,
                     struct dictionary *dictionary, uint32_t stack)
{
    if (!ends_in_probes(ingest, dictionary, stack))
        return stack;
    const struct dictionary *sites = &ingest->allocations->sites;
    bool is_in_probes = dictionary_caller(dictionary, stack) < STACK_FIRST_ID;
    const struct open_call *call = is_in_probes  ? &open->last_probed
                                   : open->count ? &open->calls[open->count - 1]
                                                 : NULL;
    if (!call || !is_current(call, loss_count))
        return stack;
    if (is_in_probes)
        return dictionary_copy_stack(dictionary, sites, call->site);
    uint32_t caller = dictionary_caller(sites, call->site);
    return dictionary_graft(dictionary, stack, dictionary_copy_stack(dictionary, sites, caller));
}

uint32_t allocations_mend_stack(struct ingest *ingest, const struct thread *thread, uint32_t stack)
{
    return mend(ingest, thread->open_calls,
                ingest->allocations->losses->counts[thread->key % LOSING_THREAD_SLOT_COUNT],
                &ingest->dictionary, stack);
}

/* Those that are deeper than this event have been left unseen, as by longjmp. */
static struct open_calls *calls_open_at(struct thread *thread, const struct allocator_event *event)
{
    if (!thread->open_calls)
        thread->open_calls = g_new0(struct open_calls, 1);
    struct open_calls *open = thread->open_calls;
    for (; open->count > 0; open->count--) {
        const struct allocator_event *entry = &open->calls[open->count - 1].event;
        if (entry->frame >= event->frame && entry->loss_count == event->loss_count)
            break;
    }
    return open;
}

static void note_probe(struct allocations *allocations, struct open_calls *open,
                       struct open_call call)
{
    uint64_t steps = (call.event.time_ns - open->last_probed.event.time_ns) / INTERVAL_STEP_NS;
    allocations->intervals[MIN(steps, INTERVAL_STEP_COUNT - 1)]++;
    allocations->hit_count++;
    open->last_probed = call;
}

void allocations_enter(struct ingest *ingest, struct thread *thread,
                       const struct allocator_event *event, uint64_t size, uint32_t site)
{
    struct open_calls *open = calls_open_at(thread, event);
    ingest->allocations->allocation_count += open->count == 0;
    site = mend(ingest, open, event->loss_count, &ingest->allocations->sites, site);
    if (open->count == OPEN_CALL_LIMIT)
        open->count = 0;
    note_probe(ingest->allocations, open, (struct open_call){*event, size, site});
    open->calls[open->count++] = open->last_probed;
}

void allocations_return(struct ingest *ingest, struct thread *thread,
                        const struct allocator_event *event, uint64_t address)
{
    struct allocations *allocations = ingest->allocations;
    struct open_calls *open = calls_open_at(thread, event);
    if (open->count == 0 || open->calls[open->count - 1].event.frame != event->frame)
        return;
    const struct open_call *call = &open->calls[--open->count];
    note_probe(allocations, open, (struct open_call){*event, call->size, call->site});
    if (address == 0)
        return;
    struct process *process = thread->process;
    if (!process->heap)
        process->heap = heap_create();
    allocations->was_full |= heap_is_full(process->heap);
    heap_add(process->heap, &(struct heap_block){address, call->size, event->time_ns, call->site});
}

void allocations_free(struct ingest *ingest, struct thread *thread,
                      const struct allocator_event *event)
{
    struct open_calls *open = calls_open_at(thread, event);
    ingest->allocations->free_count++;
    note_probe(ingest->allocations, open, (struct open_call){*event});
}

void allocations_release(struct process *process, uint64_t address)
{
    if (process->heap && address)
        heap_remove(process->heap, address);
}

static void forget_calls(struct process *process)
{
    for (GList *link = process->threads.head; link; link = link->next)
        g_clear_pointer(&((struct thread *)link->data)->open_calls, g_free);
}

void allocations_forget(struct process *process)
{
    g_clear_pointer(&process->heap, heap_destroy);
    forget_calls(process);
}

void allocations_exec(struct ingest *ingest, struct process *process)
{
    if (ingest->allocations && process->id == 1)
        ingest->allocations->hits_before_exec = ingest->allocations->hit_count;
    allocations_forget(process);
}

const struct heap_block *allocations_find(const struct ingest *ingest,
                                          const struct process *process, uint64_t address)
{
    struct heap_block *block = process->heap ? heap_find(process->heap, address) : NULL;
    if (!block || block->site < STACK_FIRST_ID)
        return NULL;
    const struct heap_losses *losses = ingest->allocations->losses;
    return losses->free_ns[block->address % LOST_FREE_SLOT_COUNT] < block->allocated_ns ? block
                                                                                        : NULL;
}

struct carrying {
    struct dictionary *sites;
    struct pair_map new_ids;
};

/* Half of the room is left for new sites. */
static void carry_site(void *context, struct heap_block *block)
{
    struct carrying *carrying = context;
    uint32_t site = (uint32_t)pair_map_get(&carrying->new_ids, block->site, 0);
    if (!site && block->site != STACK_NONE &&
        dictionary_entry_count(carrying->sites) < SITE_ENTRY_LIMIT / 2) {
        site = dictionary_carry_stack(carrying->sites, block->site);
        pair_map_set(&carrying->new_ids, block->site, 0, site);
    }
    block->site = site;
}

bool allocations_settle(struct ingest *ingest)
{
    struct allocations *allocations = ingest->allocations;
    if (dictionary_entry_count(&allocations->sites) < SITE_ENTRY_LIMIT)
        return false;
    struct carrying carrying = {&allocations->sites};
    dictionary_start_segment(carrying.sites);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ingest->processes);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct process *process = value;
        forget_calls(process);
        if (process->heap)
            heap_visit(process->heap, carry_site, &carrying);
    }
    pair_map_deinit(&carrying.new_ids);
    allocations->was_full |= dictionary_entry_count(carrying.sites) >= SITE_ENTRY_LIMIT / 2;
    return true;
}

/* Between two hits lie the end of one probe, the start of the next, and the program's own code. In
 * the quickest there is next to none of that: malloc mostly takes a few dozen nanoseconds. */
static uint64_t hit_cost_ns(const struct allocations *allocations)
{
    uint64_t step = 0;
    for (uint64_t count = allocations->intervals[0];
         count < allocations->hit_count / QUICK_HIT_DIVISOR;)
        count += allocations->intervals[++step];
    return step * INTERVAL_STEP_NS;
}

static void note_cost(struct ingest *ingest, const char *probed)
{
    const struct allocations *allocations = ingest->allocations;
    double added_ms = (double)(allocations->hit_count * hit_cost_ns(allocations)) / NS_PER_MS;
    bool is_long = added_ms >= 1000;
    g_autofree char *added = text_ratio(is_long ? added_ms / 1000 : added_ms);
    g_autofree char *made = text_counted(allocations->allocation_count, "allocation", NULL);
    g_autofree char *freed = text_counted(allocations->free_count, "free", NULL);
    g_autofree char *text = g_strdup_printf(
        "The allocator in %s was probed: %s and %s, which added at least %s %s of CPU "
        "time to the threads that made them.",
        probed, made, freed, added, is_long ? "s" : "ms");
    ingest_add_note(ingest, text);
}

static bool has_lost(const struct heap_losses *losses)
{
    for (size_t slot = 0; slot < LOSING_THREAD_SLOT_COUNT; slot++) {
        if (losses->counts[slot])
            return true;
    }
    return false;
}

void allocations_note(struct ingest *ingest, const char *probed)
{
    const struct allocations *allocations = ingest->allocations;
    if (allocations->hit_count)
        note_cost(ingest, probed);
    if (allocations->hit_count == allocations->hits_before_exec)
        ingest_add_note(
            ingest,
            "No allocation by the program was seen. It made none, or has an allocator that was not "
            "probed, as in a static program that is stripped or started by a script.");
    if (has_lost(allocations->losses))
        ingest_add_note(ingest, "The recorder missed some calls of the allocator, so blocks from "
                                "before then may have no allocation site.");
    if (allocations->was_full)
        ingest_add_note(ingest, "The heap had more blocks or allocation sites than the recorder "
                                "keeps, so some blocks have no site.");
    if (ingest->process_count > 1)
        ingest_add_note(ingest, "Only the first process was probed, so the heaps of the others "
                                "have no allocation sites.");
}
