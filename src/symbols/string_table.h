/* Strings that are stored once and known by consecutive numbers. The number 0 is NULL. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct string_table {
    GStringChunk *storage;
    GPtrArray *texts; /* by number */
    GHashTable *numbers;
};

void string_table_init(struct string_table *table);
void string_table_deinit(struct string_table *table);

uint32_t string_table_add(struct string_table *table, const char *text);
/* NULL for a number that was never given out. The text lives as long as the table. */
const char *string_table_get(const struct string_table *table, uint32_t number);
