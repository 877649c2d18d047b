#include "ingest/standing_waits.h"

#include "ingest/words.h"
#include "runtimes/futex.h"

/* A thread that is woken for a mutex takes it, or else blocks again and sees who has. */
static uint32_t heir_of(const struct thread *woken, const uint64_t *arguments)
{
    uint32_t traits = futex_traits(arguments);
    return futex_is_lock_protocol(traits) && !(traits & FUTEX_HAS_TIMEOUT) ? woken->id : 0;
}

void standing_waits_follow(struct ingest *ingest, const struct thread *thread,
                           const struct event_record *event)
{
    bool blocks = event->kind == EVENT_BLOCK;
    if (!blocks && !(event->kind == EVENT_WAKE && event->flags & EVENT_IN_FUTEX))
        return;
    const uint64_t *arguments =
        dictionary_futex_arguments(&ingest->dictionary, blocks ? event->call : thread->call);
    if (arguments)
        pair_map_set(&ingest->lock_owners, thread->process->id, arguments[0],
                     (uint64_t)(blocks ? event->owner : heir_of(thread, arguments)) + 1);
}

void standing_waits_carry(struct ingest *ingest, struct thread *thread)
{
    const uint64_t *arguments = dictionary_futex_arguments(&ingest->dictionary, thread->call);
    if (!arguments || thread->state != THREAD_BLOCKED)
        return;
    struct process *process = thread->process;
    uint64_t word = arguments[0];
    uint64_t latest_owner = pair_map_get(&ingest->lock_owners, process->id, word);
    if (thread->awaited_owner && latest_owner)
        thread->awaited_owner = (uint32_t)(latest_owner - 1);

    words_name_global(ingest, process, thread->stack, word);
    struct data_request request = {ingest_time(ingest), process->id, word,
                                   .stack_fingerprint =
                                       dictionary_fingerprint(&ingest->dictionary, thread->stack)};
    naming_repeat_data_name(ingest->naming, g_memdup2(&request, sizeof request));
}
