#include "symbols/loops/value.h"

#include "symbols/cursor_extras.h"

enum {
    LARGEST_SCALE = 128
};

static struct value opaque(uint64_t how, struct value first, struct value second, uint8_t size)
{
    uint64_t symbol = mix(mix(how, value_identity(first)), value_identity(second) + size);
    return value_symbol(symbol, size, first.sources | second.sources);
}

static struct value number_from(uint64_t number, struct value first, struct value second)
{
    struct value value = value_number(number);
    value.sources = first.sources | second.sources;
    value.is_counted = first.is_counted || second.is_counted;
    return value;
}

struct value value_truncate(struct value value, uint8_t size)
{
    if (size == 0 || size >= value.size)
        return value;
    if (value_is_number(value))
        return number_from(value.offset & ((UINT64_C(1) << size * 8) - 1), value, value);
    return opaque(OPERATION_MOVE, value, value, size);
}

struct value value_extend_sign(struct value value, uint8_t size)
{
    if (value_is_number(value))
        return number_from((uint64_t)sign_extend(value.offset, size * 8), value, value);
    return opaque(OPERATION_EXTEND_SIGN, value, value_number(size), 8);
}

struct value value_add(struct value first, struct value second)
{
    int terms = !!first.base + !!first.index + !!second.base + !!second.index;
    if (terms > 2 || (first.index && second.index) || (first.is_in_file && second.is_in_file))
        return opaque(OPERATION_ADD, first, second, 8);
    bool has_two_bases = first.base && second.base;
    return (struct value){
        .base = first.base ? first.base : second.base,
        .index = has_two_bases ? second.base : first.index | second.index,
        .scale = has_two_bases ? 1 : first.scale | second.scale,
        .offset = first.offset + second.offset,
        .sources = first.sources | second.sources,
        .size = 8,
        .is_in_file = first.is_in_file || second.is_in_file,
        .is_on_stack = terms < 2 && (first.is_on_stack || second.is_on_stack),
    };
}

struct value value_scale(struct value value, uint64_t factor)
{
    if (value_is_number(value))
        return number_from(value.offset * factor, value, value);
    if (value.index || value.is_in_file || factor == 0 || factor > LARGEST_SCALE)
        return opaque(OPERATION_MULTIPLY, value, value_number(factor), 8);
    return (struct value){.index = value.base,
                          .scale = (uint8_t)factor,
                          .offset = value.offset * factor,
                          .sources = value.sources,
                          .size = 8};
}

struct value value_compute(const struct operation *operation, struct value first,
                           struct value second)
{
    enum operation_kind kind = operation->kind;
    if (kind == OPERATION_ADD)
        return value_add(first, second);
    if (values_equal(first, second) && (kind == OPERATION_SUBTRACT || kind == OPERATION_XOR))
        return value_number(0);
    if (values_equal(first, second) && (kind == OPERATION_AND || kind == OPERATION_OR))
        return first;
    if (value_is_number(second) && kind == OPERATION_SUBTRACT)
        return value_add(first, number_from(-second.offset, second, second));
    if (value_is_number(second) && kind == OPERATION_SHIFT_LEFT)
        return value_scale(first, UINT64_C(1) << second.offset % 64);
    if (value_is_number(first) && value_is_number(second)) {
        if (kind == OPERATION_AND)
            return number_from(first.offset & second.offset, first, second);
        if (kind == OPERATION_OR)
            return number_from(first.offset | second.offset, first, second);
        if (kind == OPERATION_XOR)
            return number_from(first.offset ^ second.offset, first, second);
    }
    return opaque(kind == OPERATION_OTHER_ARITHMETIC ? mix(kind, operation->mnemonic) : kind, first,
                  second, operation->first.size);
}

struct value flags_of_comparison(struct value first, struct value second, uint8_t size)
{
    if (values_equal(first, second))
        return number_from(OUTCOME_ZERO, first, second);
    if (!value_is_number(first) || !value_is_number(second))
        return opaque(OPERATION_SUBTRACT, first, second, size);
    bool is_negative = (first.offset - second.offset) >> (size * 8 - 1) & 1;
    bool is_less = sign_extend(first.offset, size * 8) < sign_extend(second.offset, size * 8);
    uint64_t outcome = (is_negative ? OUTCOME_SIGN : 0) |
                       (first.offset < second.offset ? OUTCOME_CARRY : 0) |
                       (is_less != is_negative ? OUTCOME_OVERFLOW : 0);
    return number_from(outcome, first, second);
}

/* Conditions come in pairs, of which the odd one is the opposite. */
uint16_t outcomes_meeting(uint8_t condition)
{
    enum {
        ZERO = 0xaaaa,
        SIGN = 0xcccc,
        CARRY = 0xf0f0,
        OVERFLOW = 0xff00,
        PARITY = 0
    };
    static const uint16_t outcomes[] = {
        OVERFLOW,
        CARRY,
        ZERO,
        CARRY | ZERO,
        SIGN,
        PARITY,
        SIGN ^ OVERFLOW,
        (SIGN ^ OVERFLOW) | ZERO,
    };
    return outcomes[condition / 2] ^ (condition % 2 ? UINT16_MAX : 0);
}

bool condition_is_equality(uint8_t condition)
{
    return condition / 2 == 2;
}

struct word_address value_as_word(struct value address)
{
    if (address.base > GENERAL_REGISTERS || address.index > GENERAL_REGISTERS)
        return (struct word_address){0};
    return (struct word_address){
        .is_known = true,
        .is_in_file = address.is_in_file || value_is_number(address),
        .base = (int8_t)(address.base - 1),
        .index = (int8_t)(address.index - 1),
        .scale = address.index ? address.scale : 1,
        .displacement = (int64_t)address.offset,
    };
}
