/* Values that are known only by how they were computed. Two that were computed alike are equal. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/polling.h"

/* base + index * scale + offset. A symbol is 0 for none, one more than a register's number for what
 * that register held at the start, and otherwise a hash. */
struct value {
    uint64_t base;
    uint64_t index;
    uint64_t offset;
    uint32_t sources; /* the loads that it was computed from, as bits */
    uint8_t scale;
    uint8_t size;    /* the bytes above these are zero */
    bool is_in_file; /* the file's load address is added */
    bool is_on_stack;
    bool is_counted; /* a number that was reached by counting */
};

static inline uint64_t mix(uint64_t first, uint64_t second)
{
    uint64_t hash = (first ^ first >> 31) * 0x9e3779b97f4a7c15 + second + 1;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
}

static inline struct value value_number(uint64_t number)
{
    return (struct value){.offset = number, .size = 8};
}

static inline struct value value_symbol(uint64_t symbol, uint8_t size, uint32_t sources)
{
    return (struct value){.base = symbol, .size = size, .sources = sources};
}

static inline bool value_is_number(struct value value)
{
    return !value.base && !value.index && !value.is_in_file;
}

/* The same for all addresses that differ only by their offset. */
static inline uint64_t value_region(struct value value)
{
    return mix(value.base + value.is_in_file * GENERAL_REGISTERS * 2, value.index * value.scale);
}

static inline uint64_t value_identity(struct value value)
{
    return mix(value_region(value), value.offset);
}

static inline bool values_equal(struct value first, struct value second)
{
    return value_identity(first) == value_identity(second);
}

struct value value_truncate(struct value value, uint8_t size);
struct value value_extend_sign(struct value value, uint8_t size);
struct value value_add(struct value first, struct value second);
struct value value_scale(struct value value, uint64_t factor);
/* What an arithmetic operation gives. */
struct value value_compute(const struct operation *operation, struct value first,
                           struct value second);

/* The flags are a value too. As a number, they are one of 16 outcomes. */
enum {
    OUTCOME_ZERO = 1,
    OUTCOME_SIGN = 2,
    OUTCOME_CARRY = 4,
    OUTCOME_OVERFLOW = 8,
    OUTCOMES = 16
};

struct value flags_of_comparison(struct value first, struct value second, uint8_t size);
/* The outcomes that meet a condition, as bits. */
uint16_t outcomes_meeting(uint8_t condition);
bool condition_is_equality(uint8_t condition);

/* Unknown unless the registers at the start are all that it takes. */
struct word_address value_as_word(struct value address);
