#include "symbols/dwarf/value.h"

#include "symbols/dwarf/location.h"

#include <dwarf.h>

/* Puts what call frame information has no use for in terms that its evaluator knows. */
static Dwarf_Op translate(const struct frame *frame, Dwarf_Op operation)
{
    if (operation.atom == DW_OP_addr)
        return (Dwarf_Op){DW_OP_constu, operation.number + frame->state->load_bias};
    if (operation.atom == DW_OP_fbreg && frame->has_base)
        return (Dwarf_Op){DW_OP_constu, frame->base + operation.number};
    if (operation.atom >= DW_OP_reg0 && operation.atom <= DW_OP_reg31)
        return (Dwarf_Op){DW_OP_regx, operation.atom - DW_OP_reg0};
    return operation;
}

static void add_piece(const struct frame *frame, const Dwarf_Op *operations, size_t count,
                      struct value_piece piece, struct value *value)
{
    if (count == 0 || value->piece_count == MAXIMUM_PIECES ||
        !expression_evaluate(operations, count, frame->state->frame_address,
                             &frame->state->registers, frame->memory, &piece.number))
        return;
    uint8_t last = operations[count - 1].atom;
    piece.is_in_memory = last != DW_OP_stack_value && last != DW_OP_regx;
    value->pieces[value->piece_count++] = piece;
}

static bool evaluate(const struct frame *frame, struct location location, struct value *value)
{
    value->piece_count = 0;
    size_t first = 0;
    uint64_t offset = 0;
    for (size_t index = 0; index < location.count; index++) {
        Dwarf_Op *operation = &location.operations[index];
        *operation = translate(frame, *operation);
        if (operation->atom != DW_OP_piece)
            continue;
        add_piece(frame, location.operations + first, index - first,
                  (struct value_piece){offset, operation->number}, value);
        offset += operation->number;
        first = index + 1;
    }
    if (first == 0)
        add_piece(frame, location.operations, location.count, (struct value_piece){0, UINT64_MAX},
                  value);
    return value->piece_count > 0;
}

/* Clang leaves a variable in a register that a call overwrites until the call has returned. Only
 * there does it name the saved register that has held a copy all along. */
bool frame_evaluate(const struct frame *frame, Dwarf_Die *entry, unsigned attribute,
                    struct value *value)
{
    uint64_t address = frame->state->address;
    struct location location;
    if (!location_at(frame->units, entry, attribute, address, &location))
        return false;
    return evaluate(frame, location, value) ||
           (location_at(frame->units, entry, attribute, address + 1, &location) &&
            evaluate(frame, location, value));
}

bool frame_evaluate_number(const struct frame *frame, Dwarf_Die *entry, unsigned attribute,
                           uint64_t *number)
{
    struct value value;
    if (!frame_evaluate(frame, entry, attribute, &value))
        return false;
    *number = value.pieces[0].number;
    return true;
}

void frame_find_base(struct frame *frame, Dwarf_Die *function)
{
    frame->has_base = frame_evaluate_number(frame, function, DW_AT_frame_base, &frame->base);
}

struct value value_of_word(uint64_t word)
{
    return (struct value){.pieces = {{0, sizeof word, false, word}}, .piece_count = 1};
}

struct value value_in_memory(uint64_t runtime_address)
{
    return (struct value){.pieces = {{0, UINT64_MAX, true, runtime_address}}, .piece_count = 1};
}

static bool read_piece(const struct value_piece *piece, const struct memory *memory,
                       uint64_t offset, uint64_t size, uint64_t *number)
{
    if (piece->is_in_memory)
        return memory->read_word(memory->context, piece->number + offset, number);
    if (offset > sizeof *number - size)
        return false;
    *number = piece->number >> offset * CHAR_BIT;
    return true;
}

bool value_read(const struct value *value, const struct memory *memory, uint64_t offset,
                uint64_t size, uint64_t *number)
{
    if (size == 0 || size > sizeof *number)
        return false;
    for (size_t index = 0; index < value->piece_count; index++) {
        const struct value_piece *piece = &value->pieces[index];
        if (offset < piece->offset || size > piece->size ||
            offset - piece->offset > piece->size - size ||
            !read_piece(piece, memory, offset - piece->offset, size, number))
            continue;
        *number &= UINT64_MAX >> (sizeof *number - size) * CHAR_BIT;
        return true;
    }
    return false;
}
