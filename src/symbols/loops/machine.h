/* Runs one path through code on values that are not known, as if no other thread wrote to memory.
 * It refuses whatever a waiting thread would not do, such as a store outside its stack. */
#pragma once

#include "symbols/loops/value.h"

/* Enough for a loop of unoptimised C++ or Rust, whose atomics are several calls deep. */
enum {
    MACHINE_CALLS = 16,
    MACHINE_SLOTS = 64,
    MACHINE_LOADS = 32,
    MACHINE_FACTS = 16
};

/* An instruction that reads memory which the path has not written. */
struct load_site {
    uint64_t place;
    enum operation_kind kind; /* an atomic one, or OPERATION_MOVE */
    struct value address;
    struct word_address first_word; /* its address when it first ran */
};

struct stack_slot {
    uint64_t region;
    uint64_t offset;
    uint8_t size;
    struct value value;
};

/* What the branches taken so far say of some flags. */
struct fact {
    uint64_t flags;
    uint16_t outcomes;
};

/* What has happened since machine_begin_round. Sets of loads are bits, by their index. */
struct round {
    uint32_t loads;
    uint32_t tested_loads; /* those that a branch depended on */
    uint64_t effort;       /* a hash of the addresses that were read and the products made */
    bool has_paused;
    bool has_updated; /* by a compare-and-swap that would succeed if no other thread wrote */
    uint8_t fact_count;
    struct fact facts[MACHINE_FACTS];
};

struct machine {
    uint64_t address;
    struct value registers[GENERAL_REGISTERS];
    struct value flags;
    /* At first, a pointer to the stack cannot be told from another. */
    bool forgives_a_store;
    bool has_guessed;
    uint8_t depth;
    uint8_t slot_count;
    uint8_t load_count;
    uint32_t shared_loads; /* those that are atomic or not from the stack */
    uint32_t atomic_loads;
    uint32_t
        failed_swap; /* whose old value arm64 code has yet to compare, to learn of the failure */
    uint64_t failure_flags; /* the symbol that the comparison gave, since it may be repeated */
    struct round round;
    uint64_t returns[MACHINE_CALLS]; /* the outermost first */
    struct load_site loads[MACHINE_LOADS];
    struct stack_slot slots[MACHINE_SLOTS];
};

/* `addresses` are as for polling_examine. */
void machine_init(struct machine *machine, const uint64_t *addresses, size_t count);
void machine_copy(struct machine *copy, const struct machine *machine);
void machine_begin_round(struct machine *machine);

/* Identifies the next instruction together with the calls that led to it. */
uint64_t machine_place(const struct machine *machine);
/* Identifies the contents of all registers and stack slots. */
uint64_t machine_state(const struct machine *machine);
struct value machine_address_of(const struct machine *machine, const struct listing *code,
                                const struct operand *memory);

/* Runs anything but a branch. False if that is work, or cannot be followed. A jump through a table
 * at an unknown index goes on to the case that follows it and sets `has_guessed`. */
bool machine_run(struct machine *machine, const struct listing *code,
                 const struct operation *operation);
bool machine_can_branch(const struct machine *machine, const struct operation *branch, bool taken);
void machine_branch(struct machine *machine, const struct operation *branch, bool taken);
