#include "symbols/loops/atomic_word.h"

#include "symbols/loops/machine.h"

enum {
    LONGEST_INSTRUCTION_BYTES = 15,
    /* Decoding that begins inside an instruction nearly always falls into step within 20 bytes. */
    RUN_UP_BYTES = 48,
    RUN_UPS = 4,
};

/* A cheap test that spares most code the run-ups. */
static bool may_follow_atomic(struct listing *code, uint64_t address)
{
    for (uint64_t start = address - LONGEST_INSTRUCTION_BYTES; start != address; start++) {
        struct cursor bytes = listing_bytes(code, start);
        uint64_t byte = cursor_number(&bytes, 1);
        if (byte != LOCK_PREFIX && (byte | 1) != EXCHANGE_OPCODE)
            continue;
        struct operation operation = listing_operation(code, start);
        if (operation_is_atomic(&operation) && operation.next == address)
            return true;
    }
    return false;
}

/* Where the instruction that ends at `address` begins, when decoding from `start`; else 0. */
static uint64_t run_up(struct listing *code, uint64_t start, uint64_t address)
{
    while (start < address) {
        uint64_t next = listing_operation(code, start).next;
        if (next == address)
            return start;
        start = next ? next : start + 1;
    }
    return 0;
}

/* The last bytes of one instruction may look like a prefix of the next, or like a whole one, so
 * several run-ups have to agree. 0 if they do not. */
static uint64_t previous_instruction(struct listing *code, uint64_t address)
{
    uint64_t start = address - MIN(RUN_UP_BYTES, address - code->start);
    uint64_t previous = run_up(code, start, address);
    for (unsigned shift = 1; shift < RUN_UPS && start > code->start; shift++) {
        if (run_up(code, start + shift, address) != previous)
            return 0;
    }
    return previous;
}

static bool overwrites_its_address(const struct operation *atomic)
{
    const struct operand *memory = &atomic->first;
    if (atomic->kind == OPERATION_EXCHANGE || atomic->kind == OPERATION_FETCH_ADD)
        return memory->base == atomic->second.base || memory->index == atomic->second.base;
    if (atomic->kind == OPERATION_COMPARE_EXCHANGE)
        return memory->base == REGISTER_ACCUMULATOR || memory->index == REGISTER_ACCUMULATOR;
    /* One on two words has its second operand in two registers. */
    return atomic->kind == OPERATION_OTHER_ATOMIC && atomic->second.kind == OPERAND_REGISTER &&
           atomic->second.size != memory->size;
}

static struct word_address word_of(const struct listing *code, const struct operation *atomic)
{
    /* A bit's number in a register may lie beyond the word. */
    if (atomic->kind == OPERATION_SET_BIT && atomic->second.kind == OPERAND_REGISTER)
        return (struct word_address){0};
    struct machine machine;
    machine_init(&machine, &atomic->next, 1);
    return value_as_word(machine_address_of(&machine, code, &atomic->first));
}

struct word_address atomic_word_near(struct listing *code, uint64_t address)
{
    uint64_t previous = may_follow_atomic(code, address) ? previous_instruction(code, address) : 0;
    struct operation before = previous ? listing_operation(code, previous) : (struct operation){0};
    if (operation_is_atomic(&before))
        return overwrites_its_address(&before) ? (struct word_address){0} : word_of(code, &before);
    struct operation next = listing_operation(code, address);
    return operation_is_atomic(&next) ? word_of(code, &next) : (struct word_address){0};
}
