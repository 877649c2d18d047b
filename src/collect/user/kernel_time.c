#include "collect/user/kernel_time.h"

#include "base/units.h"

/* /proc counts a thread's time in the kernel in steps of 10 ms, so it is asked after twice that. */
#define CHECK_UP_NS (20 * NS_PER_MS)
/* A timer may be this far from its next sample when its thread ends. */
#define UNSAMPLED_NS (5 * NS_PER_MS)

void kernel_time_skip_past(struct kernel_time *time, struct character *character)
{
    struct thread_facts facts;
    if (thread_read_facts(&character->files, &facts))
        time->total_ns = facts.kernel_ns;
}

static uint64_t unchecked_ns(const struct kernel_time *time, const struct thread *thread,
                             const struct ingest *ingest)
{
    if (!thread || thread->state != THREAD_RUNNING)
        return 0;
    return thread->cpu_clock_ns + ingest->now_ns - thread->arrived_ns - time->checked_ns;
}

/* For what `total_ns` has beyond `known_ns`. */
static void add_sample(struct ingest *ingest, struct thread *thread, uint64_t total_ns,
                       uint64_t known_ns)
{
    if (total_ns <= known_ns)
        return;
    struct event_record sample = {.kind = EVENT_SAMPLE,
                                  .cpu = thread->cpu,
                                  .amount = total_ns - known_ns,
                                  .flags = EVENT_IN_KERNEL};
    tasks_add_event(ingest, &sample, thread, NULL, 0);
}

void kernel_time_catch_up(struct kernel_time *time, struct character *character,
                          const struct story *story)
{
    struct thread *thread = character_thread(character, story);
    uint64_t ran_ns = unchecked_ns(time, thread, story->ingest);
    struct thread_facts facts;
    if (ran_ns < CHECK_UP_NS || !thread_read_facts(&character->files, &facts))
        return;
    add_sample(story->ingest, thread, facts.kernel_ns, time->total_ns);
    story_check_affinity(story, character);
    *time = (struct kernel_time){time->checked_ns + ran_ns, 0, facts.kernel_ns};
}

/* A thread that has ended cannot be asked, so this is the time that its samples leave over. */
void kernel_time_finish(const struct kernel_time *time, const struct character *character,
                        const struct story *story)
{
    struct thread *thread = character_thread(character, story);
    uint64_t ran_ns = unchecked_ns(time, thread, story->ingest);
    /* More is left only if the recorder fell behind, and then samples may be missing too. */
    if (ran_ns <= 3 * CHECK_UP_NS)
        add_sample(story->ingest, thread, ran_ns, time->sampled_ns + UNSAMPLED_NS);
}
