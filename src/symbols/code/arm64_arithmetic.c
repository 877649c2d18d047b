/* arm64's instructions on general registers and immediates. Each writes the register at bit 0. */
#include "symbols/code/arm64.h"

static uint8_t size_of(uint32_t word)
{
    return field(word, 31, 1) ? 8 : 4;
}

/* By the two bits at 29, for the forms with an immediate and with a register alike. */
static const enum operation_kind logical_kinds[] = {OPERATION_AND, OPERATION_OR, OPERATION_XOR,
                                                    OPERATION_AND};

/* Its result is known only by what it is made from. */
static struct operation *add_opaque(struct steps *steps, uint32_t word, struct operand target,
                                    struct operand first, struct operand second)
{
    struct operation *step = add_step(steps, OPERATION_OTHER_ARITHMETIC, target, first, second);
    step->mnemonic = (uint16_t)(word >> 21 ^ field(word, 10, 6) << 10);
    return step;
}

static void decode_address(uint32_t word, uint64_t address, struct steps *steps)
{
    uint64_t place = relative_address(word, address);
    add_move(steps, OPERATION_TAKE_ADDRESS, target_at(word, 0, 8),
             (struct operand){OPERAND_MEMORY, 8, NO_REGISTER, NO_REGISTER, .is_in_file = true,
                              .number = (int64_t)place});
}

static void add_sum(struct steps *steps, uint32_t word, bool may_use_stack, struct operand second)
{
    uint8_t size = size_of(word);
    bool sets_flags = field(word, 29, 1);
    struct operand target = may_use_stack && !sets_flags ? register_operand(field(word, 0, 5), size)
                                                         : target_at(word, 0, size);
    struct operand first =
        may_use_stack ? register_operand(field(word, 5, 5), size) : source_at(word, 5, size);
    add_step(steps, field(word, 30, 1) ? OPERATION_SUBTRACT : OPERATION_ADD, target, first, second)
        ->keeps_flags = !sets_flags;
}

/* A run of ones, rotated within an element that repeats. */
static int64_t logical_immediate(uint32_t word)
{
    uint32_t sizes = field(word, 22, 1) << 6 | field(~word, 10, 6);
    unsigned width = 1U << (31 - __builtin_clz(sizes | 1));
    unsigned ones = field(word, 10, 6) % width + 1;
    unsigned rotation = field(word, 16, 6);
    uint64_t value = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        value |= (uint64_t)((bit + rotation) % width < ones) << bit;
    return (int64_t)value;
}

static void add_logical(struct steps *steps, uint32_t word, bool may_use_stack,
                        struct operand second)
{
    uint8_t size = size_of(word);
    bool sets_flags = field(word, 29, 2) == 3;
    enum operation_kind kind = logical_kinds[field(word, 29, 2)];
    struct operand target = may_use_stack && !sets_flags ? register_operand(field(word, 0, 5), size)
                                                         : target_at(word, 0, size);
    struct operand first = source_at(word, 5, size);
    if (kind == OPERATION_OR && first.kind == OPERAND_NUMBER)
        add_move(steps, OPERATION_MOVE, target, second);
    else
        add_step(steps, kind, target, first, second)->keeps_flags = !sets_flags;
}

/* movn, movz and movk */
static void decode_wide_move(uint32_t word, struct steps *steps)
{
    struct operand target = target_at(word, 0, size_of(word));
    unsigned shift = 16 * field(word, 21, 2);
    int64_t number = (int64_t)((uint64_t)field(word, 5, 16) << shift);
    if (field(word, 29, 2) != 3) {
        add_move(steps, OPERATION_MOVE, target,
                 number_operand(field(word, 30, 1) ? number : ~number));
        return;
    }
    add_move(steps, OPERATION_AND, target, number_operand((int64_t) ~(UINT64_C(0xffff) << shift)));
    add_move(steps, OPERATION_OR, target, number_operand(number));
}

/* Extensions and shifts are forms of it. */
static void decode_bit_field(uint32_t word, struct steps *steps)
{
    uint8_t size = size_of(word);
    struct operand target = target_at(word, 0, size);
    unsigned rotation = field(word, 16, 6);
    unsigned bits = field(word, 10, 6) + 1;
    bool is_unsigned = field(word, 29, 2) == 2;
    if (rotation == 0 && (bits == 8 || bits == 16 || bits == 32) && !field(word, 29, 1))
        add_move(steps, is_unsigned ? OPERATION_MOVE : OPERATION_EXTEND_SIGN, target,
                 source_at(word, 5, (uint8_t)(bits / 8)));
    else if (is_unsigned && bits == rotation)
        add_step(steps, OPERATION_SHIFT_LEFT, target, source_at(word, 5, size),
                 number_operand(size * 8 - rotation));
    else
        add_opaque(steps, word, target, source_at(word, 5, size), number_operand(rotation));
}

/* The register at bit 16, after a step of its own if it is shifted or inverted. */
static struct operand shifted_source(struct steps *steps, uint32_t word, bool is_inverted)
{
    struct operand source = source_at(word, 16, size_of(word));
    struct operand amount = number_operand(field(word, 10, 6));
    struct operand result = register_operand(REGISTER_INTERMEDIATE, source.size);
    if (is_inverted || field(word, 22, 2) != 0)
        add_opaque(steps, word, result, source, amount);
    else if (amount.number != 0)
        add_step(steps, OPERATION_SHIFT_LEFT, result, source, amount);
    return steps->count ? result : source;
}

static struct operand extended_source(struct steps *steps, uint32_t word)
{
    struct operand result = register_operand(REGISTER_INTERMEDIATE, 8);
    add_move(steps, field(word, 15, 1) ? OPERATION_EXTEND_SIGN : OPERATION_MOVE, result,
             source_at(word, 16, (uint8_t)(1 << field(word, 13, 2))));
    if (field(word, 10, 3) != 0)
        add_move(steps, OPERATION_SHIFT_LEFT, result, number_operand(field(word, 10, 3)));
    return result;
}

/* csel, and the forms that change the second choice, such as cset. */
static void decode_select(uint32_t word, struct steps *steps)
{
    uint8_t size = size_of(word);
    struct operand otherwise = source_at(word, 16, size);
    struct operand changed = register_operand(REGISTER_INTERMEDIATE, size);
    if (field(word, 30, 1))
        add_opaque(steps, word, changed, otherwise, otherwise);
    else if (field(word, 10, 1) && otherwise.kind == OPERAND_NUMBER)
        otherwise.number = 1;
    else if (field(word, 10, 1))
        add_step(steps, OPERATION_ADD, changed, otherwise, number_operand(1));
    otherwise = steps->count ? changed : otherwise;
    add_step(steps, OPERATION_MOVE_IF, target_at(word, 0, size), otherwise,
             source_at(word, 5, size))
        ->condition = condition_at(word, 12);
}

static void decode_multiply_add(uint32_t word, struct steps *steps)
{
    uint8_t size = size_of(word);
    struct operand product = register_operand(REGISTER_INTERMEDIATE, size);
    add_step(steps, OPERATION_MULTIPLY, product, source_at(word, 5, size),
             source_at(word, 16, size));
    add_step(steps, OPERATION_ADD, target_at(word, 0, size), source_at(word, 10, size), product);
}

void arm64_decode_arithmetic(uint32_t word, uint64_t address, struct steps *steps)
{
    if ((word & 0x1f000000) == 0x10000000) /* adr, adrp */
        decode_address(word, address, steps);
    else if ((word & 0x1f800000) == 0x11000000)
        add_sum(steps, word, true, number_operand(field(word, 10, 12) << 12 * field(word, 22, 1)));
    else if ((word & 0x1f800000) == 0x12000000)
        add_logical(steps, word, true, number_operand(logical_immediate(word)));
    else if ((word & 0x1f800000) == 0x12800000)
        decode_wide_move(word, steps);
    else if ((word & 0x1f800000) == 0x13000000)
        decode_bit_field(word, steps);
    else if ((word & 0x1f000000) == 0x0a000000)
        add_logical(steps, word, false, shifted_source(steps, word, field(word, 21, 1)));
    else if ((word & 0x1f200000) == 0x0b000000)
        add_sum(steps, word, false, shifted_source(steps, word, false));
    else if ((word & 0x1f200000) == 0x0b200000)
        add_sum(steps, word, true, extended_source(steps, word));
    else if ((word & 0x1fe00000) == 0x1a800000)
        decode_select(word, steps);
    else if ((word & 0x7fe0f000) == 0x1ac02000) /* shifts by a register */
        add_opaque(steps, word, target_at(word, 0, size_of(word)),
                   source_at(word, 5, size_of(word)), source_at(word, 16, size_of(word)));
    else if ((word & 0x7fe08000) == 0x1b000000)
        decode_multiply_add(word, steps);
    else if ((word & 0x1fe00000) != 0x1a400000 &&
             (word & 0xffffc000) !=
                 0xdac10000) /* ccmp and signing leave their register as it was */
        add_move(steps, OPERATION_WORK, target_at(word, 0, 8), number_operand(0));
}
