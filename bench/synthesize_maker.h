/* What all shapes share: seeded dice, a clock, and rows that are given their ids as they come. */
#pragma once

#include "recording/writer.h"

enum {
    CPU_LIMIT = 64,
    PROCESS = 1,
    PID = 100,
    MODULE_PROGRAM = 1,
    MODULE_LIBC = 2,
};

#define ADD(maker, table, type, ...)                                                               \
    recording_batch_add((maker)->batch, table, &(struct type){__VA_ARGS__})

struct maker {
    struct recording_batch *batch;
    GRand *dice;
    uint32_t thread_count;
    uint64_t wanted_events;
    uint64_t event_count;
    uint64_t now_ns;
    uint32_t last_ids[TABLE_LIMIT];
};

/* From 0 to `limit` - 1, all as likely. */
uint32_t roll(struct maker *maker, uint32_t limit);
/* The same, but each doubling of the range adds about the same chance, as in Zipf's law. */
uint32_t roll_skewed(struct maker *maker, uint32_t limit);

/* Writes the first rows, with the program and libc as modules. */
void maker_begin(struct maker *maker, uint32_t cpu_count);
/* Sets the id in `function`. */
void maker_add_function(struct maker *maker, struct function_record *function);
/* These return the new row's id. */
uint32_t maker_add_location(struct maker *maker, const struct function_record *function,
                            uint32_t line);
uint32_t maker_add_stack(struct maker *maker, uint32_t caller, uint32_t location);
uint32_t maker_add_call(struct maker *maker, struct call_record call);
uint32_t maker_add_futex_call(struct maker *maker, uint32_t operation, uint64_t word,
                              uint32_t expected);
/* The address of the futex with that number. */
uint64_t maker_word(uint32_t number);

/* Writes the event with the present time. */
void maker_emit(struct maker *maker, struct event_record event);
bool maker_is_done(const struct maker *maker);
