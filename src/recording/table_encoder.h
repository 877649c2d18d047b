/* Turns the rows of one table into the columns of a chunk. */
#pragma once

#include <glib.h>

#include "recording/schema.h"

struct column_buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    uint64_t previous; /* for ENCODING_DELTA */
};

struct table_encoder {
    enum table table;
    size_t row_count;
    size_t text_size; /* of strings and bytes */
    struct column_buffer columns[COLUMN_LIMIT];
    uint32_t columns_of_kind[EVENT_KIND_LIMIT]; /* as bits; other tables use kind 0 */
};

void table_encoder_init(struct table_encoder *encoder, enum table table);
void table_encoder_deinit(struct table_encoder *encoder);

void table_encoder_add(struct table_encoder *encoder, const void *row);
/* Fills `directory` with what precedes the columns' data in a chunk. */
void table_encoder_describe(const struct table_encoder *encoder, struct column_buffer *directory);
/* Forgets the rows. */
void table_encoder_reset(struct table_encoder *encoder);
