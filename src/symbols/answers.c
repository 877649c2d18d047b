#include "symbols/answers.h"

#include "base/cursor.h"
#include "symbols/cache.h"

/* Raise this with any change in the layout below or in what a code map says about given DWARF. */
#define FORMAT_VERSION "1"
/* An entry grows with each recording and is loaded whole, so past a fair share of the recorder's
 * memory it starts afresh. This holds some 3,000 large C++ functions. */
#define MAXIMUM_ENTRY_BYTES (32 << 20)

/* An entry, which never leaves its machine and so holds structures as they are in memory:
 *     count, strings from number 1 on
 *     to the end: address, size, and a count with the elements for scopes, spans and lines */

void answers_init(struct answers *answers)
{
    *answers = (struct answers){
        .maps = g_ptr_array_new_with_free_func((GDestroyNotify)code_map_destroy),
    };
    string_table_init(&answers->strings);
}

void answers_deinit(struct answers *answers)
{
    string_table_deinit(&answers->strings);
    g_ptr_array_unref(answers->maps);
    pair_map_deinit(&answers->maps_by_stretch);
}

const struct code_map *answers_find(const struct answers *answers, uint64_t address, uint32_t size)
{
    return (struct code_map *)(uintptr_t)pair_map_get(&answers->maps_by_stretch, address, size);
}

void answers_add(struct answers *answers, struct code_map *map)
{
    g_ptr_array_add(answers->maps, map);
    pair_map_set(&answers->maps_by_stretch, map->address, map->size, (uintptr_t)map);
}

static char *entry_name(const char *key)
{
    return g_strconcat(key, ".answers-" WEFT_VERSION "-" FORMAT_VERSION, NULL);
}

static void read_array(struct cursor *entry, GArray *array)
{
    uint32_t count = (uint32_t)cursor_number(entry, sizeof count);
    const void *elements = cursor_bytes(entry, (uint64_t)count * g_array_get_element_size(array));
    g_array_set_size(array, 0);
    if (elements)
        g_array_append_vals(array, elements, count);
}

static bool read_entry(struct answers *answers, struct cursor entry)
{
    uint64_t string_count = cursor_number(&entry, sizeof(uint32_t));
    for (uint64_t number = 1; number < string_count; number++) {
        if (string_table_add(&answers->strings, cursor_string(&entry)) != number)
            return false;
    }
    while (cursor_left(&entry) > 0) {
        uint64_t address = cursor_number(&entry, sizeof(uint64_t));
        uint32_t size = (uint32_t)cursor_number(&entry, sizeof(uint32_t));
        struct code_map *map = code_map_create(address, size);
        answers_add(answers, map);
        read_array(&entry, map->scopes);
        read_array(&entry, map->spans);
        read_array(&entry, map->lines);
        if (map->lines->len == 0)
            return false;
    }
    return !entry.failed;
}

void answers_load(struct answers *answers, const char *cache_directory, const char *key)
{
    g_autofree char *name = entry_name(key);
    g_autoptr(GBytes) entry = cache_load(cache_directory, name);
    if (entry &&
        !read_entry(answers, cursor_over(g_bytes_get_data(entry, NULL), g_bytes_get_size(entry)))) {
        answers_deinit(answers);
        answers_init(answers);
    }
    answers->saved_map_count = answers->maps->len;
}

static void write_number(GByteArray *entry, uint64_t number, unsigned size)
{
    uint64_t little_endian = htole64(number);
    g_byte_array_append(entry, (const uint8_t *)&little_endian, size);
}

static void write_array(GByteArray *entry, GArray *array)
{
    write_number(entry, array->len, sizeof(uint32_t));
    g_byte_array_append(entry, (const uint8_t *)array->data,
                        array->len * g_array_get_element_size(array));
}

static GBytes *write_entry(const struct answers *answers)
{
    GByteArray *entry = g_byte_array_new();
    write_number(entry, answers->strings.texts->len, sizeof(uint32_t));
    for (uint32_t number = 1; number < answers->strings.texts->len; number++) {
        const char *text = string_table_get(&answers->strings, number);
        g_byte_array_append(entry, (const uint8_t *)text, strlen(text) + 1);
    }
    for (size_t index = 0; index < answers->maps->len; index++) {
        const struct code_map *map = g_ptr_array_index(answers->maps, index);
        write_number(entry, map->address, sizeof(uint64_t));
        write_number(entry, map->size, sizeof(uint32_t));
        write_array(entry, map->scopes);
        write_array(entry, map->spans);
        write_array(entry, map->lines);
    }
    return g_byte_array_free_to_bytes(entry);
}

void answers_save(const struct answers *answers, const char *cache_directory, const char *key)
{
    if (!cache_directory || answers->maps->len == answers->saved_map_count)
        return;
    g_autofree char *name = entry_name(key);
    g_autoptr(GBytes) entry = write_entry(answers);
    if (g_bytes_get_size(entry) <= MAXIMUM_ENTRY_BYTES)
        cache_save(cache_directory, name, entry);
    else
        cache_remove(cache_directory, name);
}
