/* What the files that decode arm64 instructions share. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/cursor_extras.h"

enum {
    INSTRUCTION_BYTES = 4,
    PAGE_BYTES = 4096, /* as adrp counts them */
    STEP_LIMIT = 3,
    /* Which of the two it is depends on the instruction. */
    ZERO_OR_STACK_POINTER = 31,
};

/* The operations of one instruction. With none, it is work. */
struct steps {
    struct operation items[STEP_LIMIT];
    unsigned count;
};

/* 0, which is no instruction, outside the code. */
static inline uint32_t instruction_at(const struct listing *code, uint64_t address)
{
    return (uint32_t)cursor_number_at(listing_bytes(code, address), 0, INSTRUCTION_BYTES);
}

static inline uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

static inline int64_t signed_field(uint32_t word, unsigned lowest, unsigned width)
{
    return sign_extend(field(word, lowest, width), width);
}

/* What the adr or adrp at `address` gives. */
static inline uint64_t relative_address(uint32_t word, uint64_t address)
{
    int64_t distance = signed_field(word, 5, 19) * 4 + field(word, 29, 2);
    return field(word, 31, 1) ? address - address % PAGE_BYTES + distance * PAGE_BYTES
                              : address + distance;
}

/* Where the direct jump, branch or call at `address` goes; 0 for any other instruction. */
static inline uint64_t branch_destination(uint32_t word, uint64_t address)
{
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return address + 4 * signed_field(word, 0, 26);
    if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
        return address + 4 * signed_field(word, 5, 14);
    if ((word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000) /* cbz, b.cond */
        return address + 4 * signed_field(word, 5, 19);
    return 0;
}

static inline bool is_direct_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000;
}

static inline bool is_compare_and_swap(uint32_t word)
{
    return (word & 0x3fa07c00) == 0x08a07c00;
}

static inline bool is_atomic_operation(uint32_t word)
{
    return (word & 0x3f200c00) == 0x38200000;
}

static inline struct operand number_operand(int64_t number)
{
    return (struct operand){OPERAND_NUMBER, 8, NO_REGISTER, NO_REGISTER, .number = number};
}

static inline struct operand register_operand(uint32_t number, uint8_t size)
{
    return (struct operand){OPERAND_REGISTER, size, (int8_t)number, NO_REGISTER};
}

/* The register that is named at bit `lowest`, where the last one reads as zero. */
static inline struct operand source_at(uint32_t word, unsigned lowest, uint8_t size)
{
    uint32_t number = field(word, lowest, 5);
    struct operand operand =
        number == ZERO_OR_STACK_POINTER ? number_operand(0) : register_operand(number, size);
    operand.size = size;
    return operand;
}

static inline struct operand target_at(uint32_t word, unsigned lowest, uint8_t size)
{
    struct operand operand = source_at(word, lowest, size);
    return operand.kind == OPERAND_REGISTER ? operand : (struct operand){0};
}

static inline struct operation *add_step(struct steps *steps, enum operation_kind kind,
                                         struct operand target, struct operand first,
                                         struct operand second)
{
    struct operation *step = &steps->items[steps->count++];
    *step = (struct operation){.kind = kind,
                               .keeps_flags = true,
                               .may_fall_through = true,
                               .old_register = NO_REGISTER,
                               .expected_register = NO_REGISTER,
                               .target = target,
                               .first = first,
                               .second = second};
    return step;
}

static inline void add_move(struct steps *steps, enum operation_kind kind, struct operand target,
                            struct operand source)
{
    add_step(steps, kind, target, target, source);
}

static inline struct operation *add_bare_step(struct steps *steps, enum operation_kind kind)
{
    struct operand none = {0};
    return add_step(steps, kind, none, none, none);
}

/* x86-64's number for the condition that is named at bit `lowest`. */
static inline uint8_t condition_at(uint32_t word, unsigned lowest)
{
    static const uint8_t numbers[] = {4, 5, 3, 2, 8, 9, 0, 1, 7, 6, 13, 12, 15, 14, 11, 11};
    return numbers[field(word, lowest, 4)];
}

void arm64_decode_arithmetic(uint32_t word, uint64_t address, struct steps *steps);
void arm64_decode_access(const struct listing *code, uint64_t address, struct steps *steps);
