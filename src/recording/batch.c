/* The batches of writer.h: rows become compressed chunks. */
#include <errno.h>
#include <xxhash.h>
#include <zstd.h>

#include "recording/chunk_sink.h"
#include "recording/table_encoder.h"

enum {
    /* Chunks of this size compress as well as larger ones, and their rows fit a reader's cache. */
    ROWS_PER_CHUNK = 16384,
    TEXT_BYTES_PER_CHUNK = 1 << 20,
    /* The recorder's time is taken from the program, and higher levels gain only a few percent. */
    COMPRESSION_LEVEL = 1,
    /* A column this long repays an entropy table of its own, which a new zstd block gives it. */
    OWN_BLOCK_BYTES = 512,
};

struct recording_batch {
    struct recording_writer *writer;
    uint64_t segment_ns;
    struct table_encoder encoders[TABLE_LIMIT];
    uint32_t last_symbol_location;
    ZSTD_CCtx *compressor;
    struct column_buffer directory;
    GByteArray *output;
};

struct recording_batch *recording_batch_create(struct recording_writer *writer)
{
    struct recording_batch *batch = g_new0(struct recording_batch, 1);
    batch->writer = writer;
    for (enum table table = TABLE_RUN; table < TABLE_LIMIT; table++)
        table_encoder_init(&batch->encoders[table], table);
    batch->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(batch->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    batch->output = g_byte_array_new();
    return batch;
}

void recording_batch_destroy(struct recording_batch *batch)
{
    recording_batch_flush(batch);
    for (enum table table = TABLE_RUN; table < TABLE_LIMIT; table++)
        table_encoder_deinit(&batch->encoders[table]);
    ZSTD_freeCCtx(batch->compressor);
    g_free(batch->directory.data);
    g_byte_array_unref(batch->output);
    g_free(batch);
}

/* The output has room for the worst case, so one call takes all of the input. */
static void compress(struct recording_batch *batch, ZSTD_outBuffer *output,
                     const struct column_buffer *column, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {column->data, column->size, 0};
    size_t result = ZSTD_compressStream2(batch->compressor, output, &input, directive);
    if (ZSTD_isError(result))
        chunk_sink_fail(batch->writer, ENOMEM);
}

static void append_chunk(struct recording_batch *batch, const struct table_encoder *encoder)
{
    size_t column_count = table_schemas[encoder->table].column_count;
    table_encoder_describe(encoder, &batch->directory);
    size_t plain_size = batch->directory.size;
    size_t bound = ZSTD_compressBound(plain_size);
    for (size_t i = 0; i < column_count; i++) {
        plain_size += encoder->columns[i].size;
        bound += ZSTD_compressBound(encoder->columns[i].size);
    }

    guint start = batch->output->len;
    g_byte_array_set_size(batch->output, start + CHUNK_HEADER_SIZE + bound);
    uint8_t *header = batch->output->data + start;
    ZSTD_outBuffer output = {header + CHUNK_HEADER_SIZE, bound, 0};
    ZSTD_CCtx_setPledgedSrcSize(batch->compressor, plain_size);
    compress(batch, &output, &batch->directory, ZSTD_e_continue);
    for (size_t i = 0; i + 1 < column_count; i++) {
        const struct column_buffer *column = &encoder->columns[i];
        compress(batch, &output, column,
                 column->size >= OWN_BLOCK_BYTES ? ZSTD_e_flush : ZSTD_e_continue);
    }
    compress(batch, &output, &encoder->columns[column_count - 1], ZSTD_e_end);

    store_number(header, encoder->table, 4);
    store_number(header + 4, output.pos, 4);
    store_number(header + 8, plain_size, 4);
    store_number(header + 12, XXH3_64bits(output.dst, output.pos), 8);
    store_number(header + CHUNK_CHECKED_SIZE, XXH3_64bits(header, CHUNK_CHECKED_SIZE), 4);
    g_byte_array_set_size(batch->output, start + CHUNK_HEADER_SIZE + output.pos);
}

static uint64_t segment_of(const struct recording_batch *batch, enum table table)
{
    switch (table) {
    case TABLE_RUN:
        return OF_THE_RUN;
    case TABLE_NOTES:
    case TABLE_CPUS:
        return OF_ALL_TIMES;
    case TABLE_DROPPED:
        return OF_THIS_FILE;
    default:
        return batch->segment_ns;
    }
}

static void write_output(struct recording_batch *batch, uint64_t segment_ns)
{
    chunk_sink_append(batch->writer, segment_ns,
                      (struct bytes){batch->output->data, batch->output->len});
    g_byte_array_set_size(batch->output, 0);
}

static void append_rows(struct recording_batch *batch, enum table table)
{
    if (batch->encoders[table].row_count == 0)
        return;
    bool stands_apart = segment_of(batch, table) != batch->segment_ns;
    if (stands_apart)
        write_output(batch, batch->segment_ns);
    append_chunk(batch, &batch->encoders[table]);
    table_encoder_reset(&batch->encoders[table]);
    if (stands_apart)
        write_output(batch, segment_of(batch, table));
}

void recording_batch_flush(struct recording_batch *batch)
{
    for (enum table table = TABLE_RUN; table < TABLE_LIMIT; table++) {
        if (table != TABLE_END)
            append_rows(batch, table);
    }
    append_rows(batch, TABLE_END);
    write_output(batch, batch->segment_ns);
}

void recording_batch_start_segment(struct recording_batch *batch, uint64_t time_ns)
{
    recording_batch_flush(batch);
    batch->segment_ns = time_ns;
}

void recording_batch_add(struct recording_batch *batch, enum table table, const void *row)
{
    struct table_encoder *encoder = &batch->encoders[table];
    bool full = encoder->row_count >= ROWS_PER_CHUNK || encoder->text_size >= TEXT_BYTES_PER_CHUNK;
    if (table == TABLE_SYMBOLS) {
        const struct symbol_record *symbol = row;
        full = full && symbol->location != batch->last_symbol_location;
        batch->last_symbol_location = symbol->location;
    }
    if (full)
        recording_batch_flush(batch);
    table_encoder_add(encoder, row);
}
