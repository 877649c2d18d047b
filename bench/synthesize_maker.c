#include "synthesize_maker.h"

enum {
    FIRST_WORD = 1 << 20,
    WORD_SPACING = 64, /* a cache line */
};

uint32_t roll(struct maker *maker, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(maker->dice, 0, (int32_t)limit);
}

uint32_t roll_skewed(struct maker *maker, uint32_t limit)
{
    uint32_t range = UINT32_C(2) << roll(maker, g_bit_storage(limit));
    return roll(maker, MIN(range, limit));
}

void maker_begin(struct maker *maker, uint32_t cpu_count)
{
    ADD(maker, TABLE_RUN, run_record, "demo", "./demo", .collector = "kernel",
        .measures = MEASURE_SAMPLES | MEASURE_SWITCHES | MEASURE_WAKES, .cpus = cpu_count);
    ADD(maker, TABLE_SEGMENT, segment_record, 0);
    ADD(maker, TABLE_MODULES, module_record, MODULE_PROGRAM, MODULE_FILE, "/opt/demo");
    ADD(maker, TABLE_MODULES, module_record, MODULE_LIBC, MODULE_FILE, "/lib/libc.so.6");
}

void maker_add_function(struct maker *maker, struct function_record *function)
{
    function->id = ++maker->last_ids[TABLE_FUNCTIONS];
    recording_batch_add(maker->batch, TABLE_FUNCTIONS, function);
}

uint32_t maker_add_location(struct maker *maker, const struct function_record *function,
                            uint32_t line)
{
    uint32_t id = ++maker->last_ids[TABLE_LOCATIONS];
    ADD(maker, TABLE_LOCATIONS, location_record, id, function->module, FRAME_NATIVE, id);
    ADD(maker, TABLE_SYMBOLS, symbol_record, id, function->id, function->file, line);
    return id;
}

uint32_t maker_add_stack(struct maker *maker, uint32_t caller, uint32_t location)
{
    uint32_t id = STACK_FIRST_ID + maker->last_ids[TABLE_STACKS]++;
    ADD(maker, TABLE_STACKS, stack_record, id, caller, location);
    return id;
}

uint32_t maker_add_call(struct maker *maker, struct call_record call)
{
    call.id = ++maker->last_ids[TABLE_CALLS];
    recording_batch_add(maker->batch, TABLE_CALLS, &call);
    return call.id;
}

uint32_t maker_add_futex_call(struct maker *maker, uint32_t operation, uint64_t word,
                              uint32_t expected)
{
    struct call_record call = {
        .name = "futex", .argument_count = 4, .arguments = {word, operation, expected}};
    return maker_add_call(maker, call);
}

uint64_t maker_word(uint32_t number)
{
    return FIRST_WORD + (uint64_t)WORD_SPACING * number;
}

void maker_emit(struct maker *maker, struct event_record event)
{
    maker->event_count++;
    event.time_ns = maker->now_ns;
    recording_batch_add(maker->batch, TABLE_EVENTS, &event);
}

bool maker_is_done(const struct maker *maker)
{
    return maker->event_count >= maker->wanted_events;
}
