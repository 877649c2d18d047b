#include "recording/table_decoder.h"

struct column_source {
    struct cursor data;
    uint64_t previous;
    uint64_t start;
    uint64_t size;
};

struct decoder {
    const struct table_schema *schema;
    struct column_source sources[COLUMN_LIMIT];
    uint32_t columns_of_kind[EVENT_KIND_LIMIT]; /* as bits; other tables use kind 0 */
    uint32_t missing_strings;                   /* as bits */
};

static bool read_directory(struct decoder *decoder, struct cursor *chunk)
{
    uint64_t total_size = 0;
    for (uint64_t left = cursor_varint(chunk); left > 0 && !chunk->failed; left--) {
        uint64_t column = cursor_varint(chunk);
        uint64_t encoding = cursor_varint(chunk);
        uint64_t kinds = cursor_varint(chunk);
        uint64_t size = cursor_varint(chunk);
        if (size > cursor_left(chunk))
            return false;
        if (column < decoder->schema->column_count) {
            if (encoding != decoder->schema->columns[column].encoding)
                return false;
            decoder->sources[column] = (struct column_source){.start = total_size, .size = size};
            for (unsigned kind = 0; kind < EVENT_KIND_LIMIT; kind++)
                decoder->columns_of_kind[kind] |= (kinds >> kind & 1) << column;
        }
        total_size += size;
    }
    if (chunk->failed || total_size != cursor_left(chunk))
        return false;

    for (size_t column = 0; column < decoder->schema->column_count; column++) {
        struct column_source *source = &decoder->sources[column];
        source->data = cursor_over(chunk->position + source->start, source->size);
        if (decoder->schema->columns[column].encoding == ENCODING_STRING)
            decoder->missing_strings |= 1U << column & ~decoder->columns_of_kind[0];
    }
    return true;
}

static void read_text(struct cursor *data, enum encoding encoding, void *field)
{
    if (encoding == ENCODING_STRING) {
        *(const char **)field = cursor_string(data);
    } else {
        struct bytes *bytes = field;
        bytes->size = cursor_varint(data);
        bytes->data = cursor_bytes(data, bytes->size);
    }
}

static inline void read_number(struct column_source *source, const struct column_schema *column,
                               void *field)
{
    uint64_t value = cursor_varint(&source->data);
    if (column->encoding != ENCODING_NUMBER)
        value = value >> 1 ^ -(value & 1);
    if (column->encoding == ENCODING_DELTA) {
        value += source->previous;
        source->previous = value;
    }
    if (column->size == 8)
        *(uint64_t *)field = value;
    else if (value <= UINT32_MAX)
        *(uint32_t *)field = (uint32_t)value;
    else
        cursor_fail(&source->data);
}

static inline void read_columns(struct decoder *decoder, uint32_t columns, uint8_t *row)
{
    for (; columns; columns &= columns - 1) {
        int index = __builtin_ctz(columns);
        const struct column_schema *column = &decoder->schema->columns[index];
        if (column->encoding >= ENCODING_STRING)
            read_text(&decoder->sources[index].data, column->encoding, row + column->offset);
        else
            read_number(&decoder->sources[index], column, row + column->offset);
    }
}

static void read_event(struct decoder *decoder, struct event_record *event)
{
    uint64_t kind = cursor_varint(&decoder->sources[0].data);
    if (kind >= EVENT_KIND_LIMIT) {
        cursor_fail(&decoder->sources[0].data);
        return;
    }
    event->kind = (uint32_t)kind;
    read_columns(decoder, decoder->columns_of_kind[kind] & ~1U, (uint8_t *)event);
}

static void read_row(struct decoder *decoder, uint8_t *row)
{
    read_columns(decoder, decoder->columns_of_kind[0], row);
    for (uint32_t left = decoder->missing_strings; left; left &= left - 1) {
        void *field = row + decoder->schema->columns[__builtin_ctz(left)].offset;
        *(const char **)field = "";
    }
}

bool table_decode(enum table table, struct cursor chunk, GByteArray *rows, size_t *row_count)
{
    struct decoder decoder = {.schema = &table_schemas[table]};
    uint64_t count = cursor_varint(&chunk);
    if (count == 0 || count > CHUNK_ROW_LIMIT || !read_directory(&decoder, &chunk))
        return false;

    size_t row_size = decoder.schema->row_size;
    g_byte_array_set_size(rows, count * row_size);
    memset(rows->data, 0, rows->len);
    for (size_t i = 0; i < count; i++) {
        void *row = rows->data + i * row_size;
        if (table == TABLE_EVENTS)
            read_event(&decoder, row);
        else
            read_row(&decoder, row);
    }
    for (size_t column = 0; column < decoder.schema->column_count; column++) {
        const struct cursor *data = &decoder.sources[column].data;
        if (data->failed || cursor_left(data) > 0)
            return false;
    }
    *row_count = count;
    return true;
}
