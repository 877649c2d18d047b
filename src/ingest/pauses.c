#include "ingest/pauses.h"

void pauses_begin(struct ingest *ingest)
{
    if (ingest->is_paused)
        return;
    ingest->paused_at_ns = ingest_time(ingest);
    ingest->is_paused = true;
}

void pauses_write(struct ingest *ingest)
{
    uint64_t paused_ns = ingest->now_ns - ingest->start_ns - ingest->paused_at_ns;
    if (!ingest->is_paused || ingest->is_warming_up || paused_ns == ingest->paused_ns)
        return;
    recording_batch_add(ingest->batch, TABLE_MARKS,
                        &(struct mark_record){ingest->paused_at_ns, paused_ns - ingest->paused_ns});
    ingest->paused_ns = paused_ns;
}

static void lose_track(struct ingest *ingest, struct thread *thread)
{
    if (!thread->has_moved_in_pause)
        ingest_add_event(ingest,
                         &(struct event_record){.kind = EVENT_FORGET, .thread = thread->id});
    thread->has_moved_in_pause = true;
}

void pauses_absorb(struct ingest *ingest, struct event_record *event, struct thread *thread,
                   struct thread *other)
{
    if (event->kind == EVENT_SAMPLE)
        return;
    lose_track(ingest, thread);
    if (other && event->kind != EVENT_WAKE)
        lose_track(ingest, other);
    if (event->kind == EVENT_EXIT)
        ingest_add_event(ingest, &(struct event_record){
                                     .kind = EVENT_EXIT, .cpu = event->cpu, .thread = thread->id});
}

static void write_state(struct ingest *ingest, const struct thread *thread)
{
    struct event_record event = {.cpu = thread->cpu, .thread = thread->id};
    switch (tasks_known_state(ingest, thread)) {
    case THREAD_UNKNOWN:
        return;
    case THREAD_RUNNING:
        event.kind = EVENT_RUN;
        break;
    case THREAD_READY:
        event.kind = EVENT_PREEMPT;
        break;
    case THREAD_BLOCKED:
        event.kind = EVENT_BLOCK;
        event.stack = thread->stack;
        event.kernel_stack = thread->kernel_stack;
        event.call = thread->call;
        event.flags = thread->wait_flags;
        event.owner = thread->awaited_owner;
    }
    ingest_add_event(ingest, &event);
}

void pauses_end(struct ingest *ingest)
{
    if (!ingest->is_paused)
        return;
    pauses_write(ingest);
    ingest->is_paused = false;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ingest->threads);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct thread *thread = value;
        if (thread->has_moved_in_pause)
            write_state(ingest, thread);
        thread->has_moved_in_pause = false;
        /* What its CPU clock says of this run would include the pause. */
        if (thread->state == THREAD_RUNNING)
            thread->left_ns = 0;
    }
}

void pauses_warm_up(struct ingest *ingest, uint64_t time_ns)
{
    ingest->is_warming_up = true;
    ingest_start(ingest, time_ns);
    pauses_begin(ingest);
}

void pauses_end_warm_up(struct ingest *ingest)
{
    ingest->start_ns = ingest->now_ns;
    ingest->flushed_ns = ingest->now_ns;
    ingest->is_warming_up = false;
    if (!ingest->options.starts_paused)
        pauses_end(ingest);
}
