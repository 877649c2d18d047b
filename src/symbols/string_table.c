#include "symbols/string_table.h"

#define STORAGE_BLOCK_BYTES 4096

void string_table_init(struct string_table *table)
{
    table->storage = g_string_chunk_new(STORAGE_BLOCK_BYTES);
    table->texts = g_ptr_array_new();
    table->numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(table->texts, NULL);
}

void string_table_deinit(struct string_table *table)
{
    g_string_chunk_free(table->storage);
    g_ptr_array_unref(table->texts);
    g_hash_table_unref(table->numbers);
}

uint32_t string_table_add(struct string_table *table, const char *text)
{
    if (!text)
        return 0;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, text));
    if (number == 0) {
        char *copy = g_string_chunk_insert(table->storage, text);
        number = table->texts->len;
        g_ptr_array_add(table->texts, copy);
        g_hash_table_insert(table->numbers, copy, GUINT_TO_POINTER(number));
    }
    return number;
}

const char *string_table_get(const struct string_table *table, uint32_t number)
{
    return number < table->texts->len ? g_ptr_array_index(table->texts, number) : NULL;
}
