/* The value of a variable in a stopped frame, which may be spread over registers and memory, and
 * be known only in part. */
#pragma once

#include "symbols/data_name.h"
#include "symbols/dwarf/unit.h"

/* Compilers split only small objects. Later pieces count as unknown. */
#define MAXIMUM_PIECES 8

struct value_piece {
    uint64_t offset; /* in the value */
    uint64_t size;
    bool is_in_memory;
    uint64_t number; /* the runtime address, or else the piece itself */
};

struct value {
    struct value_piece pieces[MAXIMUM_PIECES];
    size_t piece_count;
};

struct frame {
    struct units *units;
    const struct frame_state *state;
    const struct memory *memory;
    bool has_base;
    uint64_t base; /* DW_AT_frame_base */
};

void frame_find_base(struct frame *frame, Dwarf_Die *function);

/* Evaluates a location, such as DW_AT_location. False if no piece of the value is known. */
bool frame_evaluate(const struct frame *frame, Dwarf_Die *entry, unsigned attribute,
                    struct value *value);
/* Evaluates an expression that gives one number: the address or the register that it names. */
bool frame_evaluate_number(const struct frame *frame, Dwarf_Die *entry, unsigned attribute,
                           uint64_t *number);

struct value value_of_word(uint64_t word);
struct value value_in_memory(uint64_t runtime_address);
/* `size` is at most eight bytes. */
bool value_read(const struct value *value, const struct memory *memory, uint64_t offset,
                uint64_t size, uint64_t *number);
