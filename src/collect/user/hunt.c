#include "collect/user/hunt.h"

#include "base/units.h"

/* The waiting that is worth a hunt: for a thread's first example, and for a fresh one. Each hunt
 * that fails doubles it, since some waits are over before they can be read. */
#define FIRST_HUNT_NS (100 * NS_PER_US)
#define NEXT_HUNT_NS (4 * NS_PER_MS)

enum {
    LOOKS_PER_HUNT = 16,
    /* The thread may need the recorder's CPU to get to its next wait. */
    PAUSE_US = 30,
    DOUBLING_LIMIT = 12,
};

void hunt_init(struct hunt *hunt, struct lookout *lookout)
{
    *hunt = (struct hunt){lookout, g_ptr_array_new()};
}

void hunt_deinit(struct hunt *hunt)
{
    g_ptr_array_unref(hunt->quarry);
}

static void learn(struct polled_thread *thread, struct sighting *sighting)
{
    character_learn(&thread->character, sighting, 0);
    thread->unsighted_ns = 0;
    thread->failed_hunt_count = 0;
}

void hunt_renew_sighting(struct hunt *hunt, struct polled_thread *thread, bool was_brief)
{
    /* A wait that no second poll found was a short one, like those that no poll finds. */
    if (thread->sighting && was_brief && !thread->ledger.last.is_runnable)
        character_learn(&thread->character, thread->sighting, 0);
    if (thread->reading.is_runnable)
        return;
    sighting_assign(&thread->sighting, NULL);
    thread->sighting = character_sight(&thread->character, hunt->lookout);
}

static void consider(struct hunt *hunt, struct polled_thread *thread)
{
    uint64_t worth_ns = thread->character.examples[0] ? NEXT_HUNT_NS : FIRST_HUNT_NS;
    thread->unsighted_ns += thread->ledger.last_wait_ns;
    if (thread->sighting && !thread->reading.is_runnable)
        learn(thread, thread->sighting);
    else if (thread->unsighted_ns >= worth_ns << MIN(thread->failed_hunt_count, DOUBLING_LIMIT))
        g_ptr_array_add(hunt->quarry, thread);
}

void hunt_run(struct hunt *hunt, const GPtrArray *threads)
{
    for (guint i = 0; i < threads->len; i++) {
        struct polled_thread *thread = threads->pdata[i];
        if (thread->blocks_often && !thread->has_ended)
            consider(hunt, thread);
    }
    GPtrArray *quarry = hunt->quarry;
    for (int look = 0; look < LOOKS_PER_HUNT && quarry->len && !hunt->lookout->was_refused;
         look++) {
        g_usleep(PAUSE_US);
        for (guint i = quarry->len; i-- > 0;) {
            struct polled_thread *thread = quarry->pdata[i];
            struct sighting *sighting = character_sight(&thread->character, hunt->lookout);
            if (sighting)
                learn(g_ptr_array_remove_index_fast(quarry, i), sighting);
            sighting_assign(&sighting, NULL);
        }
    }
    for (guint i = 0; i < quarry->len; i++)
        ((struct polled_thread *)quarry->pdata[i])->failed_hunt_count++;
    g_ptr_array_set_size(quarry, 0);
}
