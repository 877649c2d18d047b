/* What ELF and DWARF need of a cursor beyond the basics: offsets and signed numbers. */
#pragma once

#include "base/cursor.h"

/* The next `size` bytes as a cursor of their own, which has failed if there are fewer. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    const void *bytes = cursor_bytes(cursor, size);
    struct cursor taken = cursor_over(bytes, bytes ? size : 0);
    taken.failed = cursor->failed;
    return taken;
}

static inline struct cursor cursor_from(struct cursor whole, uint64_t offset)
{
    cursor_bytes(&whole, offset);
    return whole;
}

static inline struct cursor cursor_slice(struct cursor whole, uint64_t offset, uint64_t size)
{
    cursor_bytes(&whole, offset);
    return cursor_take(&whole, size);
}

static inline uint64_t cursor_number_at(struct cursor whole, uint64_t offset, size_t size)
{
    cursor_bytes(&whole, offset);
    return cursor_number(&whole, size);
}

static inline int64_t sign_extend(uint64_t value, size_t bits)
{
    if (bits == 0 || bits >= 64)
        return (int64_t)value;
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)((value ^ sign) - sign);
}

static inline int64_t cursor_signed_number(struct cursor *cursor, size_t size)
{
    return sign_extend(cursor_number(cursor, size), size * 8);
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_varint(cursor);
    return sign_extend(value, (left - cursor_left(cursor)) * 7);
}
