#include "collect/user/moves.h"

#include "base/units.h"

/* A sighting takes about a fiftieth of this. */
#define NS_PER_RESTLESS_SIGHTING NS_PER_MS

enum {
    /* A thread that blocks this often in one round is in short waits, of which a few will do. */
    RESTLESS_BLOCK_COUNT = 3,
    LEAST_RESTLESS_SIGHTINGS = 2,
};

struct open_wait {
    uint32_t tid;
    uint32_t cpu;
    uint64_t number; /* of its block, plus one */
};

void moves_init(struct moves *moves, struct story *story)
{
    *moves = (struct moves){
        .story = story,
        .runners = g_hash_table_new(NULL, NULL),
        .list = g_array_new(false, false, sizeof(struct move)),
        .unsighted = g_array_new(false, false, sizeof(struct open_wait)),
        .sighted = g_ptr_array_new(),
    };
}

void moves_deinit(struct moves *moves)
{
    for (guint i = moves->told_count; i < moves->list->len; i++) {
        sighting_assign(&moves_at(moves, i)->sighting, NULL);
        if (moves_at(moves, i)->kind == EVENT_EXIT)
            moves_destroy_runner(moves, (struct runner *)moves_at(moves, i)->character);
    }
    g_autoptr(GList) runners = g_hash_table_get_values(moves->runners);
    for (const GList *link = runners; link; link = link->next)
        moves_destroy_runner(moves, link->data);
    g_hash_table_unref(moves->runners);
    g_array_unref(moves->list);
    g_array_unref(moves->unsighted);
    g_ptr_array_unref(moves->sighted);
}

struct runner *moves_find_runner(const struct moves *moves, uint32_t tid)
{
    return g_hash_table_lookup(moves->runners, GUINT_TO_POINTER(tid));
}

void moves_destroy_runner(const struct moves *moves, struct runner *runner)
{
    sighting_assign(&runner->sighting, NULL);
    character_deinit(&runner->character, moves->story);
    g_free(runner);
}

struct move *moves_at(const struct moves *moves, uint64_t index)
{
    return &g_array_index(moves->list, struct move, index);
}

/* NULL if it has none, or that was told. */
static struct move *open_block_of(const struct moves *moves, const struct runner *runner)
{
    return runner->open_block > moves->first_number
               ? moves_at(moves, runner->open_block - 1 - moves->first_number)
               : NULL;
}

/* Gives the thread's sighting to its open block, if it was taken between that and `until_ns`. */
static void match_sighting(const struct moves *moves, struct runner *runner, uint64_t until_ns)
{
    if (!runner->sighting || runner->sighting->time_ns > until_ns)
        return;
    struct move *block = open_block_of(moves, runner);
    if (block && block->time_ns <= runner->sighting->time_ns)
        sighting_assign(&block->sighting, runner->sighting);
    sighting_assign(&runner->sighting, NULL);
}

static void end_block(const struct moves *moves, struct runner *runner, uint64_t time_ns)
{
    struct character *character = &runner->character;
    match_sighting(moves, runner, time_ns);
    struct move *block = open_block_of(moves, runner);
    if (block)
        block->length_ns = MAX(time_ns, block->time_ns + 1) - block->time_ns;
    if (block && block->sighting)
        character_learn(character, block->sighting, block->length_ns);
    else if (!block && character->is_wait_sighted)
        character_learn(character, character->wait, time_ns - character->blocked_ns);
    runner->open_block = 0;
    runner->was_reopened = false;
}

/* A thread that began while the recorder attached may have each record twice. */
void moves_add(struct moves *moves, struct runner *runner, enum event_kind kind, uint32_t cpu,
               uint64_t time_ns)
{
    if (kind == runner->last_kind)
        return;
    if (runner->open_block)
        end_block(moves, runner, time_ns);
    struct move move = {time_ns, &runner->character, kind, cpu};
    g_array_append_val(moves->list, move);
    runner->last_kind = kind;
    if (kind == EVENT_BLOCK)
        runner->open_block = moves->first_number + moves->list->len;
    if (kind == EVENT_EXIT)
        g_hash_table_remove(moves->runners, GUINT_TO_POINTER(runner->character.files.tid));
}

struct runner *moves_add_runner(struct moves *moves, uint32_t pid, uint32_t tid, uint32_t maker_tid,
                                uint64_t time_ns)
{
    struct runner *runner = g_new0(struct runner, 1);
    character_init(&runner->character, pid, tid);
    runner->last_kind = EVENT_KIND_LIMIT;
    if (!maker_tid)
        kernel_time_skip_past(&runner->kernel_time, &runner->character);
    g_hash_table_insert(moves->runners, GUINT_TO_POINTER(tid), runner);
    moves_add(moves, runner, EVENT_START, maker_tid, time_ns);
    return runner;
}

/* The threads whose blocks are open and not sighted. Returns how many blocks there are in all. */
static uint32_t find_blocked(const struct moves *moves, GPtrArray *calm, GPtrArray *restless)
{
    uint32_t block_count = 0;
    for (guint i = 0; i < moves->list->len; i++) {
        const struct move *move = moves_at(moves, i);
        struct runner *runner = (struct runner *)move->character;
        if (move->kind != EVENT_BLOCK)
            continue;
        block_count++;
        runner->block_count =
            runner->counted_from == moves->first_number ? runner->block_count + 1 : 1;
        runner->counted_from = moves->first_number;
        if (!move->length_ns && !move->sighting)
            g_ptr_array_add(runner->block_count >= RESTLESS_BLOCK_COUNT ? restless : calm, runner);
    }
    return block_count;
}

/* A wait that was told without a sighting and still goes on is no short one. It begins anew. */
static void reopen_long_waits(struct moves *moves, uint64_t time_ns)
{
    for (guint i = 0; i < moves->unsighted->len && !moves->story->lookout.was_refused; i++) {
        const struct open_wait *wait = &g_array_index(moves->unsighted, struct open_wait, i);
        struct runner *runner = moves_find_runner(moves, wait->tid);
        if (!runner || runner->open_block != wait->number || open_block_of(moves, runner) ||
            runner->was_reopened)
            continue;
        moves_add(moves, runner, EVENT_RUN, wait->cpu, time_ns);
        moves_add(moves, runner, EVENT_BLOCK, wait->cpu, time_ns);
        runner->was_reopened = true;
    }
    g_array_set_size(moves->unsighted, 0);
}

uint32_t moves_sight(struct moves *moves, uint64_t time_ns)
{
    reopen_long_waits(moves, time_ns);
    g_autoptr(GPtrArray) restless = g_ptr_array_new();
    uint32_t block_count = find_blocked(moves, moves->sighted, restless);
    uint64_t passed_ns = time_ns - MIN(moves->sighted_ns, time_ns);
    moves->sighted_ns = time_ns;
    for (uint64_t left = LEAST_RESTLESS_SIGHTINGS + passed_ns / NS_PER_RESTLESS_SIGHTING;
         restless->len && left > 0; left--) {
        guint index = (guint)g_random_int_range(0, (int)restless->len);
        g_ptr_array_add(moves->sighted, g_ptr_array_remove_index_fast(restless, index));
    }
    for (guint i = 0; i < moves->sighted->len; i++) {
        struct runner *runner = moves->sighted->pdata[i];
        runner->sighting = character_sight(&runner->character, &moves->story->lookout);
    }
    return block_count;
}

void moves_match_sightings(struct moves *moves)
{
    for (guint i = 0; i < moves->sighted->len; i++)
        match_sighting(moves, moves->sighted->pdata[i], UINT64_MAX);
    g_ptr_array_set_size(moves->sighted, 0);
}

void moves_tell(struct moves *moves, struct move *move)
{
    const struct runner *runner = (struct runner *)move->character;
    if (move->kind == EVENT_BLOCK && !move->sighting && !move->length_ns) {
        struct open_wait wait = {move->character->files.tid, move->cpu, runner->open_block};
        g_array_append_val(moves->unsighted, wait);
        move->length_ns = moves->sighted_ns - MIN(move->time_ns, moves->sighted_ns);
    }
    story_tell(moves->story, move);
    sighting_assign(&move->sighting, NULL);
}

void moves_drop_told(struct moves *moves)
{
    g_array_remove_range(moves->list, 0, moves->told_count);
    moves->first_number += moves->told_count;
    moves->told_count = 0;
}
