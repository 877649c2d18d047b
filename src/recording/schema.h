/* The file's layout and the columns of each table, shared by the writer and the reader and private
 * to them. docs/format.md describes the same in words. */
#pragma once

#include <stdbool.h>

#include "recording/records.h"

/* The high bit and the line ends show a transfer that mangled the file, as in PNG. */
#define FILE_MAGIC "\x89WEFT\r\n\x1a"

enum {
    FORMAT_VERSION = 1,
    FILE_MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 24,
    CHUNK_CHECKED_SIZE = 20, /* the part of a chunk's header that its own checksum covers */
    /* Far above what the writer makes, and low enough that no file can exhaust memory at once. */
    CHUNK_BYTE_LIMIT = 64 << 20,
    CHUNK_ROW_LIMIT = 1 << 18,
    COLUMN_LIMIT = 16, /* known columns in one table */
};

#define ALL_KINDS UINT32_MAX

enum encoding {
    ENCODING_NUMBER = 0,
    ENCODING_SIGNED = 1,
    ENCODING_DELTA = 2, /* signed, from the value in the column's previous row */
    ENCODING_STRING = 3,
    ENCODING_BYTES = 4,
};

/* A column's number in the file is its index here, so new columns go at the end. */
struct column_schema {
    uint16_t offset;
    uint8_t size;
    uint8_t encoding; /* enum encoding */
    uint32_t kinds;   /* the event kinds that have a value in it, as bits */
};

struct table_schema {
    size_t row_size;
    size_t column_count;
    const struct column_schema *columns;
};

/* Indexed by enum table. In TABLE_EVENTS, column 0 is the kind. */
extern const struct table_schema table_schemas[TABLE_LIMIT];
