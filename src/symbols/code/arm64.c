/* Decodes arm64 instructions into operations: branches here, the rest in two files of their own. */
#include "symbols/code/arm64.h"

enum {
    CONDITION_ZERO = 4, /* and one more for its opposite */
    WORD_YIELD = 0x203f,
    WORD_WAIT_FOR_EVENT = 0x205f,
    WORD_SYNCHRONISE_INSTRUCTIONS = 0x3fdf, /* isb, with which Rust and others pause */
};

static void add_transfer(struct steps *steps, enum operation_kind kind, uint64_t destination,
                         uint8_t condition)
{
    struct operation *step = add_bare_step(steps, kind);
    step->destination = destination;
    step->condition = condition;
    step->may_fall_through = kind == OPERATION_CALL || kind == OPERATION_BRANCH;
}

/* cbz, cbnz, tbz and tbnz */
static void decode_test_and_branch(uint32_t word, uint64_t address, struct steps *steps)
{
    bool tests_bit = field(word, 25, 1);
    struct operand tested = source_at(word, 0, field(word, 31, 1) ? 8 : 4);
    unsigned bit = field(word, 31, 1) << 5 | field(word, 19, 5);
    struct operand mask = tests_bit ? number_operand((int64_t)(UINT64_C(1) << bit)) : tested;
    add_step(steps, OPERATION_AND, (struct operand){0}, tested, mask)->keeps_flags = false;
    add_transfer(steps, OPERATION_BRANCH, branch_destination(word, address),
                 CONDITION_ZERO + field(word, 24, 1));
}

/* br, blr and ret, with or without authentication */
static void decode_register_branch(uint32_t word, struct steps *steps)
{
    static const enum operation_kind kinds[] = {OPERATION_JUMP, OPERATION_CALL, OPERATION_RETURN,
                                                OPERATION_WORK};
    add_transfer(steps, kinds[field(word, 21, 2)], 0, 0);
    uint32_t number = field(word, 5, 5);
    steps->items[0].first =
        register_operand(number == ZERO_OR_STACK_POINTER ? REGISTER_RETURN_ADDRESS : number, 8);
}

static void decode_hint_or_barrier(uint32_t word, struct steps *steps)
{
    uint16_t low = (uint16_t)word;
    bool pauses =
        low == WORD_YIELD || low == WORD_WAIT_FOR_EVENT || low == WORD_SYNCHRONISE_INSTRUCTIONS;
    add_bare_step(steps, pauses ? OPERATION_PAUSE : OPERATION_NOTHING);
}

static void decode_control(uint32_t word, uint64_t address, struct steps *steps)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        add_transfer(steps, field(word, 31, 1) ? OPERATION_CALL : OPERATION_JUMP,
                     branch_destination(word, address), 0);
    else if ((word & 0x7c000000) == 0x34000000)
        decode_test_and_branch(word, address, steps);
    else if ((word & 0xff000000) == 0x54000000) /* b.cond */
        add_transfer(steps, OPERATION_BRANCH, branch_destination(word, address),
                     condition_at(word, 0));
    else if ((word & 0xfe000000) == 0xd6000000)
        decode_register_branch(word, steps);
    else if ((word & 0xffffe01f) == 0xd503201f)
        decode_hint_or_barrier(word, steps);
    else if ((word & 0xffe0001f) == 0xd4200000) /* brk */
        add_transfer(steps, OPERATION_WORK, 0, 0);
    else if ((word & 0xffffffe0) == 0xd53bd040) /* mrs of the thread pointer */
        add_move(
            steps, OPERATION_TAKE_ADDRESS, target_at(word, 0, 8),
            (struct operand){OPERAND_MEMORY, 8, NO_REGISTER, NO_REGISTER, .is_thread_local = true});
    else if ((word & 0xfff00000) == 0xd5300000) /* any other mrs */
        add_move(steps, OPERATION_WORK, target_at(word, 0, 8), number_operand(0));
}

struct operation listing_decode(const struct listing *code, uint64_t address)
{
    unsigned index = address % INSTRUCTION_BYTES;
    uint64_t start = address - index;
    uint32_t word = instruction_at(code, start);
    struct steps steps;
    steps.count = 0;
    if ((word & 0x1c000000) == 0x14000000)
        decode_control(word, start, &steps);
    else if ((word & 0x0a000000) == 0x08000000)
        arm64_decode_access(code, start, &steps);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        arm64_decode_arithmetic(word, start, &steps);
    if (steps.count == 0 && word != 0)
        add_bare_step(&steps, OPERATION_WORK);
    if (index >= steps.count)
        return (struct operation){0};

    struct operation operation = steps.items[index];
    operation.next = index + 1 < steps.count ? address + 1 : start + INSTRUCTION_BYTES;
    return operation;
}

struct operation listing_decode_flow(const struct listing *code, uint64_t address)
{
    return listing_decode(code, address);
}

/* Of the vector instructions, only conversions and umov and smov can write a general register. */
static bool stays_in_vectors(uint32_t word)
{
    return (word & 0x0e000000) == 0x0e000000 && (word & 0x5f20fc00) != 0x1e200000 &&
           (word & 0x5f200000) != 0x1e000000 && (word & 0xbfe0ec00) != 0x0e002c00;
}

struct effects listing_effects(const struct listing *code, uint64_t address)
{
    struct operation operation = listing_decode(code, address);
    struct effects effects = {.stores = operation.target.kind == OPERAND_MEMORY};
    if (operation.kind != OPERATION_TAKE_ADDRESS)
        effects.memory = effects.stores                            ? operation.target
                         : operation.second.kind == OPERAND_MEMORY ? operation.second
                                                                   : (struct operand){0};
    struct operand written = operation.target;
    uint32_t word = instruction_at(code, address - address % INSTRUCTION_BYTES);
    if (operation_is_atomic(&operation))
        written = (struct operand){OPERAND_REGISTER, .base = operation.old_register};
    /* An instruction that is not understood may write the register that it names first. */
    else if (operation.kind == OPERATION_WORK && effects.memory.kind == OPERAND_NONE &&
             !stays_in_vectors(word))
        written = source_at(word, 0, 8);
    if (written.kind == OPERAND_REGISTER && written.base != NO_REGISTER)
        effects.written_registers = UINT64_C(1) << written.base;
    return effects;
}

bool listing_may_be_atomic_or_call(const struct listing *code, uint64_t address)
{
    (void)code;
    return address % INSTRUCTION_BYTES == 0;
}

uint64_t listing_atomic_before(struct listing *code, uint64_t address)
{
    struct operation before = listing_operation(code, address - INSTRUCTION_BYTES);
    return operation_is_atomic(&before) ? address - INSTRUCTION_BYTES : 0;
}

bool listing_may_follow_call(struct listing *code, uint64_t address)
{
    return listing_operation(code, address - INSTRUCTION_BYTES).kind == OPERATION_CALL;
}
