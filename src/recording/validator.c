#include "recording/validator.h"

#include "recording/schema.h"

/* Ten years: beyond any recording, and far enough from overflow for sums and differences. */
#define TIME_LIMIT_NS (UINT64_C(315360000) * 1000000000)

static bool known_or_none(const struct validator *validator, enum table table, uint32_t id)
{
    return id <= validator->counts[table];
}

static bool known(const struct validator *validator, enum table table, uint32_t id)
{
    return id > 0 && known_or_none(validator, table, id);
}

static bool known_stack(const struct validator *validator, uint32_t id)
{
    return id < (uint64_t)STACK_FIRST_ID + validator->counts[TABLE_STACKS];
}

static bool declare(struct validator *validator, enum table table, uint32_t id)
{
    return id == ++validator->counts[table];
}

static bool declare_or_repeat(struct validator *validator, enum table table, uint32_t id)
{
    return known(validator, table, id) || declare(validator, table, id);
}

static bool advance(struct validator *validator, uint64_t time_ns)
{
    bool in_order = time_ns >= validator->time_ns && time_ns < TIME_LIMIT_NS;
    validator->time_ns = time_ns;
    return in_order;
}

static bool accepts_event(struct validator *validator, const struct event_record *event)
{
    bool needs_thread =
        event->kind <= EVENT_EXEC || (event->kind >= EVENT_FORGET && event->kind <= EVENT_WATCH);
    return advance(validator, event->time_ns) && event->cpu < RECORDING_CPU_LIMIT &&
           (event->thread > 0 || !needs_thread) &&
           known_or_none(validator, TABLE_THREADS, event->thread) &&
           known_or_none(validator, TABLE_THREADS, event->other) &&
           known_or_none(validator, TABLE_THREADS, event->owner) &&
           known_stack(validator, event->stack) && known_stack(validator, event->kernel_stack) &&
           known_or_none(validator, TABLE_CALLS, event->call) && event->amount < TIME_LIMIT_NS &&
           (uint64_t)event->cpu_adjust_ns + TIME_LIMIT_NS < 2 * TIME_LIMIT_NS;
}

static bool accepts_thread(struct validator *validator, const struct thread_record *thread)
{
    /* Each process has a thread, so there are never more processes than threads. */
    return declare_or_repeat(validator, TABLE_THREADS, thread->id) &&
           known(validator, TABLE_THREADS, thread->process) &&
           thread->start_state <= 1 + THREAD_BLOCKED && thread->cpu < RECORDING_CPU_LIMIT &&
           known_stack(validator, thread->stack) && known_stack(validator, thread->kernel_stack) &&
           known_or_none(validator, TABLE_CALLS, thread->call) &&
           known_or_none(validator, TABLE_THREADS, thread->owner) &&
           known_stack(validator, thread->creation_stack);
}

static bool accepts_stack(struct validator *validator, const struct stack_record *stack)
{
    return stack->caller != STACK_NONE && known_stack(validator, stack->caller) &&
           known(validator, TABLE_LOCATIONS, stack->location) &&
           declare(validator, TABLE_STACKS, stack->id - STACK_FIRST_ID + 1);
}

static bool accepts_row(struct validator *validator, enum table table, const void *row)
{
    switch (table) {
    case TABLE_DROPPED:
        return ((const struct dropped_record *)row)->time_ns < TIME_LIMIT_NS;
    case TABLE_SEGMENT:
        return advance(validator, ((const struct segment_record *)row)->time_ns);
    case TABLE_MODULES:
        return declare_or_repeat(validator, table, ((const struct module_record *)row)->id);
    case TABLE_LOCATIONS: {
        const struct location_record *location = row;
        return declare(validator, table, location->id) &&
               known(validator, TABLE_MODULES, location->module);
    }
    case TABLE_STACKS:
        return accepts_stack(validator, row);
    case TABLE_CALLS: {
        const struct call_record *call = row;
        return declare(validator, table, call->id) && call->argument_count <= CALL_ARGUMENT_LIMIT;
    }
    case TABLE_THREADS:
        return accepts_thread(validator, row);
    case TABLE_FUNCTIONS: {
        const struct function_record *function = row;
        return declare(validator, table, function->id) &&
               known(validator, TABLE_MODULES, function->module);
    }
    case TABLE_SYMBOLS: {
        const struct symbol_record *symbol = row;
        return known(validator, TABLE_LOCATIONS, symbol->location) &&
               known(validator, TABLE_FUNCTIONS, symbol->function);
    }
    case TABLE_CODE:
        return known(validator, TABLE_FUNCTIONS, ((const struct code_record *)row)->function);
    case TABLE_LINES:
        return known(validator, TABLE_FUNCTIONS, ((const struct line_record *)row)->function);
    case TABLE_DATA_NAMES:
        return known_or_none(validator, TABLE_MODULES,
                             ((const struct data_name_record *)row)->module);
    case TABLE_REGIONS:
        return known_stack(validator, ((const struct region_record *)row)->stack);
    case TABLE_LOAD: {
        const struct load_record *load = row;
        return load->watched_ns < TIME_LIMIT_NS && load->idle_ns < TIME_LIMIT_NS &&
               load->throttled_ns < TIME_LIMIT_NS;
    }
    case TABLE_CPUS:
        return ((const struct cpu_record *)row)->cpu < RECORDING_CPU_LIMIT;
    case TABLE_MARKS: {
        const struct mark_record *mark = row;
        return mark->time_ns < TIME_LIMIT_NS && mark->paused_ns < TIME_LIMIT_NS;
    }
    case TABLE_PROGRESS:
        return advance(validator, ((const struct progress_record *)row)->time_ns);
    case TABLE_END:
        validator->ended = true;
        return advance(validator, ((const struct end_record *)row)->time_ns);
    default:
        return true;
    }
}

static bool accepts_events(struct validator *validator, const struct event_record *events,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!accepts_event(validator, &events[i]))
            return false;
    }
    return true;
}

static bool is_in_its_place(const struct validator *validator, const struct recording_chunk *chunk)
{
    if (chunk->table == TABLE_RUN)
        return validator->chunk_count == 0 && chunk->row_count == 1;
    if (chunk->table == TABLE_DROPPED)
        return validator->chunk_count == 1 && chunk->row_count == 1;
    return validator->chunk_count > 0 && !validator->ended;
}

bool validator_accepts(struct validator *validator, const struct recording_chunk *chunk)
{
    if (!is_in_its_place(validator, chunk))
        return false;
    validator->chunk_count++;
    if (chunk->table == TABLE_EVENTS)
        return accepts_events(validator, chunk->rows, chunk->row_count);

    size_t row_size = table_schemas[chunk->table].row_size;
    for (size_t i = 0; i < chunk->row_count; i++) {
        if (!accepts_row(validator, chunk->table, (const char *)chunk->rows + i * row_size))
            return false;
    }
    return true;
}
