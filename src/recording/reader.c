#include "recording/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/error.h"
#include "recording/renumbering.h"
#include "recording/table_decoder.h"
#include "recording/validator.h"

struct recording_reader {
    FILE *file;
    char *path;
    uint64_t size;
    uint64_t position;
    uint64_t chunk_position;
    uint64_t unwanted_chunks; /* of events */
    ZSTD_DCtx *decompressor;
    GByteArray *stored;
    GByteArray *plain;
    GByteArray *rows;
    struct renumbering renumbering;
    struct validator validator;
};

struct chunk_header {
    uint32_t table;
    uint32_t stored_size;
    uint32_t plain_size;
    uint64_t checksum;
};

enum outcome {
    OUTCOME_READ,
    OUTCOME_END,
    OUTCOME_FAILED,
};

static enum outcome read_exactly(struct recording_reader *reader, void *data, size_t size,
                                 GError **error)
{
    size_t got = fread(data, 1, size, reader->file);
    reader->position += got;
    if (ferror(reader->file)) {
        error_set_system(error, errno, "cannot read %s", reader->path);
        return OUTCOME_FAILED;
    }
    return got == size ? OUTCOME_READ : OUTCOME_END;
}

static bool read_file_header(struct recording_reader *reader, GError **error)
{
    uint8_t header[FILE_HEADER_SIZE] = {0};
    enum outcome outcome = read_exactly(reader, header, sizeof header, error);
    if (outcome == OUTCOME_FAILED)
        return false;
    if (reader->position == 0)
        return error_set(error, "%s is empty, not a Weft recording", reader->path);
    if (memcmp(header, "PERFILE2", FILE_MAGIC_SIZE) == 0)
        return error_set(error, "%s is a perf.data file, not a Weft recording", reader->path);
    if (memcmp(header, FILE_MAGIC, FILE_MAGIC_SIZE) != 0)
        return error_set(error, "%s is not a Weft recording", reader->path);

    struct cursor cursor = cursor_over(header + FILE_MAGIC_SIZE, 4);
    uint64_t version = cursor_number(&cursor, 4);
    if (outcome == OUTCOME_END || version == 0)
        return error_set(error, "%s is damaged: its header is not whole", reader->path);
    if (version > FORMAT_VERSION)
        return error_set(error,
                         "%s was made by a newer Weft: it has format version %" PRIu64
                         " and this one reads up to %d, so upgrade Weft",
                         reader->path, version, FORMAT_VERSION);
    return true;
}

struct recording_reader *recording_reader_create(const char *path, GError **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_set_system(error, errno, "cannot open %s", path);
        return NULL;
    }
    struct stat status;
    struct recording_reader *reader = g_new(struct recording_reader, 1);
    *reader = (struct recording_reader){
        .file = file,
        .path = g_strdup(path),
        .size = fstat(fileno(file), &status) == 0 ? (uint64_t)status.st_size : 0,
        .decompressor = ZSTD_createDCtx(),
        .stored = g_byte_array_new(),
        .plain = g_byte_array_new(),
        .rows = g_byte_array_new(),
    };
    if (!read_file_header(reader, error)) {
        recording_reader_destroy(reader);
        return NULL;
    }
    return reader;
}

void recording_reader_destroy(struct recording_reader *reader)
{
    (void)fclose(reader->file);
    g_free(reader->path);
    ZSTD_freeDCtx(reader->decompressor);
    g_byte_array_unref(reader->stored);
    g_byte_array_unref(reader->plain);
    g_byte_array_unref(reader->rows);
    renumbering_deinit(&reader->renumbering);
    g_free(reader);
}

static enum outcome damaged(const struct recording_reader *reader, const char *how, GError **error)
{
    error_set(error, "%s is damaged: the chunk at byte %" PRIu64 " %s", reader->path,
              reader->chunk_position, how);
    return OUTCOME_FAILED;
}

/* Sizes have a checksum of their own, or a damaged one would pass for a file cut short. */
static enum outcome read_chunk_header(struct recording_reader *reader, struct chunk_header *header,
                                      GError **error)
{
    uint8_t bytes[CHUNK_HEADER_SIZE];
    reader->chunk_position = reader->position;
    enum outcome outcome = read_exactly(reader, bytes, sizeof bytes, error);
    if (outcome != OUTCOME_READ)
        return outcome;

    struct cursor cursor = cursor_over(bytes, sizeof bytes);
    header->table = (uint32_t)cursor_number(&cursor, 4);
    header->stored_size = (uint32_t)cursor_number(&cursor, 4);
    header->plain_size = (uint32_t)cursor_number(&cursor, 4);
    header->checksum = cursor_number(&cursor, 8);
    if (cursor_number(&cursor, 4) != (uint32_t)XXH3_64bits(bytes, CHUNK_CHECKED_SIZE))
        return damaged(reader, "has a header that fails its checksum", error);
    if (header->stored_size == 0 || header->stored_size > CHUNK_BYTE_LIMIT ||
        header->plain_size > CHUNK_BYTE_LIMIT)
        return damaged(reader, "has an impossible size", error);
    return OUTCOME_READ;
}

static enum outcome read_stored_chunk(struct recording_reader *reader, struct chunk_header *header,
                                      GError **error)
{
    enum outcome outcome;
    while ((outcome = read_chunk_header(reader, header, error)) == OUTCOME_READ &&
           header->table == TABLE_EVENTS && reader->unwanted_chunks) {
        reader->unwanted_chunks--;
        reader->position += header->stored_size;
        (void)fseeko(reader->file, header->stored_size, SEEK_CUR); /* or the next header fails */
    }
    if (outcome != OUTCOME_READ)
        return outcome;
    GByteArray *stored = g_byte_array_set_size(reader->stored, header->stored_size);
    outcome = read_exactly(reader, stored->data, stored->len, error);
    if (outcome == OUTCOME_READ && XXH3_64bits(stored->data, stored->len) != header->checksum)
        return damaged(reader, "fails its checksum", error);
    return outcome;
}

static enum outcome decode_chunk(struct recording_reader *reader, const struct chunk_header *header,
                                 struct recording_chunk *chunk, GError **error)
{
    GByteArray *plain = g_byte_array_set_size(reader->plain, header->plain_size);
    if (ZSTD_decompressDCtx(reader->decompressor, plain->data, plain->len, reader->stored->data,
                            reader->stored->len) != plain->len)
        return damaged(reader, "cannot be decompressed", error);
    chunk->table = header->table;
    if (!table_decode(chunk->table, cursor_over(plain->data, plain->len), reader->rows,
                      &chunk->row_count))
        return damaged(reader, "has malformed columns", error);
    renumbering_apply(&reader->renumbering, chunk->table, reader->rows->data, chunk->row_count);
    chunk->rows = reader->rows->data;
    if (!validator_accepts(&reader->validator, chunk))
        return damaged(reader, "contradicts what came before it", error);
    return OUTCOME_READ;
}

bool recording_reader_next(struct recording_reader *reader, struct recording_chunk *chunk,
                           GError **error)
{
    *chunk = (struct recording_chunk){0};
    struct chunk_header header;
    enum outcome outcome;
    do {
        outcome = read_stored_chunk(reader, &header, error);
    } while (outcome == OUTCOME_READ && (header.table < TABLE_RUN || header.table >= TABLE_LIMIT));

    if (outcome == OUTCOME_READ)
        outcome = decode_chunk(reader, &header, chunk, error);
    if (outcome == OUTCOME_END && reader->validator.chunk_count == 0)
        return error_set(error, "%s was cut short before its first record", reader->path);
    return outcome != OUTCOME_FAILED;
}

void recording_reader_skip_events(struct recording_reader *reader, uint64_t count)
{
    reader->unwanted_chunks = count;
}

double recording_reader_progress(const struct recording_reader *reader)
{
    return reader->position < reader->size ? (double)reader->position / (double)reader->size : 1;
}
