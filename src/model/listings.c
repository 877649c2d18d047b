#include "model/listings.h"

static void clear_stretch(void *stretch)
{
    g_free(((struct stretch *)stretch)->code);
}

void listings_init(struct listings *listings)
{
    *listings = (struct listings){
        .stretches = g_array_new(false, false, sizeof(struct stretch)),
        .line_starts = g_array_new(false, false, sizeof(struct line_start)),
        .sources = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(listings->stretches, clear_stretch);
}

void listings_deinit(struct listings *listings)
{
    g_array_unref(listings->stretches);
    g_array_unref(listings->line_starts);
    g_hash_table_unref(listings->sources);
    pair_map_deinit(&listings->seen);
}

bool listings_have_code(const struct listings *listings, const struct function *function)
{
    return pair_map_get(&listings->seen, function->id, 0);
}

/* Each segment says these things again. */
static bool is_new(struct listings *listings, enum table table, const struct function *function,
                   uint64_t address)
{
    uint64_t key = (uint64_t)table << 32 | function->id;
    if (pair_map_get(&listings->seen, key, address))
        return false;
    pair_map_set(&listings->seen, key, address, 1);
    return true;
}

static void read_function(struct listings *listings, const struct code *code,
                          const struct function_record *record)
{
    struct stretch stretch = {code_recorded_function(code, record->id), record->address,
                              record->size, NULL};
    if (stretch.size && is_new(listings, TABLE_FUNCTIONS, stretch.function, stretch.address))
        g_array_append_val(listings->stretches, stretch);
}

static void read_code(struct listings *listings, const struct code *code,
                      const struct code_record *record)
{
    struct stretch stretch = {code_recorded_function(code, record->function), record->address,
                              record->code.size, NULL};
    if (stretch.size && is_new(listings, TABLE_CODE, stretch.function, stretch.address)) {
        pair_map_set(&listings->seen, stretch.function->id, 0, 1);
        stretch.code = g_memdup2(record->code.data, record->code.size);
        g_array_append_val(listings->stretches, stretch);
    }
}

static void read_line(struct listings *listings, struct code *code,
                      const struct line_record *record)
{
    struct line_start start = {code_recorded_function(code, record->function), record->address,
                               code_intern(code, record->file), record->line};
    if (is_new(listings, TABLE_LINES, start.function, start.address))
        g_array_append_val(listings->line_starts, start);
}

static void read_source(struct listings *listings, struct code *code,
                        const struct source_record *record)
{
    struct source_record *source = g_memdup2(record, sizeof *record);
    source->path = code_intern(code, record->path);
    g_hash_table_insert(listings->sources, (void *)source->path, source);
}

void listings_read(struct listings *listings, struct code *code,
                   const struct recording_chunk *chunk)
{
    for (size_t i = 0; i < chunk->row_count; i++) {
        if (chunk->table == TABLE_FUNCTIONS)
            read_function(listings, code, (const struct function_record *)chunk->rows + i);
        else if (chunk->table == TABLE_CODE)
            read_code(listings, code, (const struct code_record *)chunk->rows + i);
        else if (chunk->table == TABLE_LINES)
            read_line(listings, code, (const struct line_record *)chunk->rows + i);
        else if (chunk->table == TABLE_SOURCES)
            read_source(listings, code, (const struct source_record *)chunk->rows + i);
        else
            return;
    }
}
