#include "recording/table_encoder.h"

#include <endian.h>
#include <string.h>

enum {
    LONGEST_VARINT = 10
};

void table_encoder_init(struct table_encoder *encoder, enum table table)
{
    *encoder = (struct table_encoder){.table = table};
    const struct table_schema *schema = &table_schemas[table];
    for (size_t column = 0; column < schema->column_count; column++) {
        for (unsigned kind = 0; kind < EVENT_KIND_LIMIT; kind++)
            encoder->columns_of_kind[kind] |= (schema->columns[column].kinds >> kind & 1) << column;
    }
}

void table_encoder_deinit(struct table_encoder *encoder)
{
    for (size_t column = 0; column < COLUMN_LIMIT; column++)
        g_free(encoder->columns[column].data);
}

static inline uint8_t *reserve(struct column_buffer *buffer, size_t size)
{
    if (G_UNLIKELY(buffer->capacity - buffer->size < size)) {
        buffer->capacity = 2 * (buffer->size + size);
        buffer->data = g_realloc(buffer->data, buffer->capacity);
    }
    return buffer->data + buffer->size;
}

static inline void put_varint(struct column_buffer *buffer, uint64_t value)
{
    uint8_t *start = reserve(buffer, LONGEST_VARINT);
    /* Times take one to three bytes at random, so a loop would be mispredicted on most events. */
    if (G_LIKELY(value < 1 << 21)) {
        uint32_t second = value >= 1 << 7;
        uint32_t third = value >= 1 << 14;
        uint32_t bytes = htole32((value & 0x7f) | second << 7 | (value << 1 & 0x7f00) |
                                 third << 15 | (value << 2 & 0x7f0000));
        buffer->size += 1 + second + third;
        memcpy(start, &bytes, sizeof bytes);
        return;
    }
    uint8_t *next = start;
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    buffer->size += (size_t)(next - start);
}

static size_t put_bytes(struct column_buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(reserve(buffer, size), data, size);
    buffer->size += size;
    return size;
}

static size_t put_text(struct column_buffer *buffer, enum encoding encoding, const void *field)
{
    if (encoding == ENCODING_BYTES) {
        const struct bytes *bytes = field;
        put_varint(buffer, bytes->size);
        return put_bytes(buffer, bytes->data, bytes->size);
    }
    const char *string = *(const char *const *)field;
    return string ? put_bytes(buffer, string, strlen(string) + 1) : put_bytes(buffer, "", 1);
}

static inline void put_number(struct column_buffer *buffer, const struct column_schema *column,
                              const void *field)
{
    uint64_t value = column->size == 4 ? *(const uint32_t *)field : *(const uint64_t *)field;
    if (column->encoding == ENCODING_DELTA) {
        value -= buffer->previous;
        buffer->previous += value;
    }
    if (column->encoding != ENCODING_NUMBER)
        value = value << 1 ^ -(value >> 63);
    put_varint(buffer, value);
}

void table_encoder_add(struct table_encoder *encoder, const void *row)
{
    const struct column_schema *columns = table_schemas[encoder->table].columns;
    uint32_t kind = encoder->table == TABLE_EVENTS ? ((const struct event_record *)row)->kind : 0;
    for (uint32_t left = encoder->columns_of_kind[kind]; left; left &= left - 1) {
        int index = __builtin_ctz(left);
        const struct column_schema *column = &columns[index];
        const void *field = (const char *)row + column->offset;
        if (column->encoding >= ENCODING_STRING)
            encoder->text_size += put_text(&encoder->columns[index], column->encoding, field);
        else
            put_number(&encoder->columns[index], column, field);
    }
    encoder->row_count++;
}

void table_encoder_describe(const struct table_encoder *encoder, struct column_buffer *directory)
{
    const struct table_schema *schema = &table_schemas[encoder->table];
    directory->size = 0;
    put_varint(directory, encoder->row_count);
    put_varint(directory, schema->column_count);
    for (size_t column = 0; column < schema->column_count; column++) {
        put_varint(directory, column);
        put_varint(directory, schema->columns[column].encoding);
        put_varint(directory, schema->columns[column].kinds);
        put_varint(directory, encoder->columns[column].size);
    }
}

void table_encoder_reset(struct table_encoder *encoder)
{
    encoder->row_count = 0;
    encoder->text_size = 0;
    for (size_t column = 0; column < COLUMN_LIMIT; column++) {
        encoder->columns[column].size = 0;
        encoder->columns[column].previous = 0;
    }
}
