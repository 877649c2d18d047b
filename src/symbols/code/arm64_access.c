/* arm64's loads, stores and atomic instructions. */
#include "symbols/code/arm64.h"

enum {
    /* Compilers put at most this many instructions between an exclusive load and its store. */
    EXCLUSIVE_REACH = 4
};

/* How the base register changes, as bits 10 and 23 of single and paired accesses have it. */
enum indexing {
    INDEX_AFTER = 1,
    INDEX_BEFORE = 3,
};

static struct operand memory_at(uint32_t word, uint8_t size, int64_t offset)
{
    return (struct operand){OPERAND_MEMORY, size, (int8_t)field(word, 5, 5), NO_REGISTER,
                            .number = offset};
}

static uint8_t size_of(uint32_t word)
{
    bool is_whole_vector = field(word, 26, 1) && field(word, 23, 1);
    return is_whole_vector ? 16 : (uint8_t)(1 << field(word, 30, 2));
}

/* A vector register is not followed, so moving one is work. */
static void add_access(struct steps *steps, uint32_t word, unsigned lowest, struct operand memory,
                       bool loads, bool is_signed)
{
    struct operand vector = {0};
    if (field(word, 26, 1))
        add_move(steps, OPERATION_WORK, loads ? vector : memory, loads ? memory : vector);
    else if (loads)
        add_move(steps, is_signed ? OPERATION_EXTEND_SIGN : OPERATION_MOVE,
                 target_at(word, lowest, 8), memory);
    else
        add_move(steps, OPERATION_MOVE, memory, source_at(word, lowest, memory.size));
}

static void add_indexing(struct steps *steps, uint32_t word, enum indexing indexing, int64_t offset)
{
    if (indexing == INDEX_AFTER || indexing == INDEX_BEFORE)
        add_move(steps, OPERATION_ADD, register_operand(field(word, 5, 5), 8),
                 number_operand(offset));
}

static void decode_pair(uint32_t word, struct steps *steps)
{
    uint8_t size = (uint8_t)(4 << (field(word, 26, 1) ? field(word, 30, 2) : field(word, 31, 1)));
    int64_t offset = signed_field(word, 15, 7) * size;
    enum indexing indexing = field(word, 23, 2);
    bool loads = field(word, 22, 1);
    /* The base may be one of the two that are loaded, which then has to come last. */
    bool is_reversed = field(word, 0, 5) == field(word, 5, 5);
    for (int count = 0; count < 2; count++) {
        int index = count ^ is_reversed;
        int64_t place = (indexing == INDEX_AFTER ? 0 : offset) + (int64_t)index * size;
        add_access(steps, word, index * 10, memory_at(word, size, place), loads,
                   field(word, 30, 1));
    }
    add_indexing(steps, word, indexing, offset);
}

static void add_single(struct steps *steps, uint32_t word, struct operand memory)
{
    if (memory.size == 8 && field(word, 23, 1)) /* prfm */
        add_bare_step(steps, OPERATION_WORK);
    else
        add_access(steps, word, 0, memory, field(word, 22, memory.size == 16 ? 1 : 2) != 0,
                   field(word, 23, 1));
}

static void decode_unscaled(uint32_t word, struct steps *steps)
{
    int64_t offset = signed_field(word, 12, 9);
    enum indexing indexing = field(word, 10, 2);
    add_single(steps, word, memory_at(word, size_of(word), indexing == INDEX_AFTER ? 0 : offset));
    add_indexing(steps, word, indexing, offset);
}

static void decode_indexed(uint32_t word, struct steps *steps)
{
    struct operand memory = memory_at(word, size_of(word), 0);
    struct operand index = source_at(word, 16, field(word, 13, 1) ? 8 : 4);
    memory.index = index.base;
    memory.scale = field(word, 12, 1) ? memory.size : 1;
    if (index.size != 8) {
        memory.index = REGISTER_INTERMEDIATE;
        add_move(steps, field(word, 15, 1) ? OPERATION_EXTEND_SIGN : OPERATION_MOVE,
                 register_operand(REGISTER_INTERMEDIATE, 8), index);
    }
    add_single(steps, word, memory);
}

static struct operation *add_atomic(struct steps *steps, uint32_t word, enum operation_kind kind,
                                    struct operand given, unsigned old_at)
{
    struct operand memory = memory_at(word, size_of(word), 0);
    given.size = memory.size;
    struct operation *step = add_step(steps, kind, memory, memory, given);
    step->old_register = source_at(word, old_at, 8).base;
    return step;
}

/* swp, ldadd and their kin, and ldapr */
static void decode_atomic(uint32_t word, struct steps *steps)
{
    enum {
        ADD = 0,
        SET = 3,
        SWAP = 8,
        LOAD = 12
    };
    uint32_t which = field(word, 12, 4);
    enum operation_kind kind = which == SWAP  ? OPERATION_EXCHANGE
                               : which == ADD ? OPERATION_FETCH_ADD
                               : which == SET ? OPERATION_SET_BIT
                                              : OPERATION_OTHER_ATOMIC;
    if (which == LOAD)
        add_access(steps, word, 0, memory_at(word, size_of(word), 0), true, false);
    else
        add_atomic(steps, word, kind, source_at(word, 16, 8), 0);
}

static bool is_exclusive_store(uint32_t word)
{
    return (word & 0x3fe00000) == 0x08000000;
}

/* It stands for the whole sequence up to its store, whose kind the next instruction shows. */
static void decode_exclusive_load(const struct listing *code, uint64_t address, struct steps *steps)
{
    uint32_t word = instruction_at(code, address);
    uint32_t next = instruction_at(code, address + INSTRUCTION_BYTES);
    uint32_t store = 0;
    for (uint64_t i = 1; i <= EXCLUSIVE_REACH && !is_exclusive_store(store); i++)
        store = instruction_at(code, address + i * INSTRUCTION_BYTES);
    struct operand given = source_at(store, 0, 8);
    if (!is_exclusive_store(store))
        add_access(steps, word, 0, memory_at(word, size_of(word), 0), true, false);
    else if (next == store)
        add_atomic(steps, word, OPERATION_EXCHANGE, given, 0);
    else if ((next & 0x7f00001f) == 0x6b00001f) /* cmp with a register */
        add_atomic(steps, word, OPERATION_COMPARE_EXCHANGE, given, 0)->expected_register =
            source_at(next, 16, 8).base;
    else if ((next & 0x7f00001f) == 0x7100001f ||
             (next & 0x7f000000) == 0x35000000) /* cmp with a number, cbnz */
        add_atomic(steps, word, OPERATION_COMPARE_EXCHANGE, given, 0);
    else if ((next & 0x7f000000) == 0x0b000000 || (next & 0x7f000000) == 0x11000000) /* add */
        add_atomic(steps, word, OPERATION_FETCH_ADD, number_operand(1), 0);
    else
        add_atomic(steps, word, OPERATION_OTHER_ATOMIC, number_operand(0), 0);
}

/* The helpers that compilers call for atomics first ask whether the processor has instructions for
 * them: ldrb w16; cbz w16. That is no word that a loop waits on. */
static bool asks_for_atomics(const struct listing *code, uint64_t address)
{
    uint32_t use = instruction_at(code, address + 2 * INSTRUCTION_BYTES);
    return (instruction_at(code, address) & 0xffc003ff) == 0x39400210 &&
           (instruction_at(code, address + INSTRUCTION_BYTES) & 0xff00001f) == 0x34000010 &&
           (is_compare_and_swap(use) || is_atomic_operation(use));
}

void arm64_decode_access(const struct listing *code, uint64_t address, struct steps *steps)
{
    uint32_t word = instruction_at(code, address);
    uint8_t size = size_of(word);
    if (asks_for_atomics(code, address))
        add_move(steps, OPERATION_MOVE, target_at(word, 0, 4), number_operand(1));
    else if ((word & 0x3a000000) == 0x28000000)
        decode_pair(word, steps);
    else if ((word & 0x3b000000) == 0x39000000)
        add_single(steps, word, memory_at(word, size, (int64_t)field(word, 10, 12) * size));
    else if ((word & 0x3b200000) == 0x38000000)
        decode_unscaled(word, steps);
    else if ((word & 0x3b200c00) == 0x38200800)
        decode_indexed(word, steps);
    else if (is_atomic_operation(word))
        decode_atomic(word, steps);
    else if (is_compare_and_swap(word))
        add_atomic(steps, word, OPERATION_COMPARE_EXCHANGE, source_at(word, 0, 8), 16)
            ->expected_register = source_at(word, 16, 8).base;
    else if ((word & 0x3fa00000) == 0x08800000) /* ldar, stlr */
        add_access(steps, word, 0, memory_at(word, size, 0), field(word, 22, 1), false);
    else if ((word & 0x3fe00000) == 0x08400000)
        decode_exclusive_load(code, address, steps);
    else if (is_exclusive_store(word))
        add_move(steps, OPERATION_MOVE, target_at(word, 16, 4), number_operand(0));
}
