#include "symbols/code_map.h"

struct code_map *code_map_create(uint64_t address, uint32_t size)
{
    struct code_map *map = g_new(struct code_map, 1);
    *map = (struct code_map){
        .address = address,
        .size = size,
        .scopes = g_array_new(false, false, sizeof(struct code_scope)),
        .spans = g_array_new(false, false, sizeof(struct code_span)),
        .lines = g_array_new(false, true, sizeof(struct code_line)),
    };
    g_array_set_size(map->lines, 1);
    return map;
}

void code_map_destroy(struct code_map *map)
{
    g_array_unref(map->scopes);
    g_array_unref(map->spans);
    g_array_unref(map->lines);
    g_free(map);
}

static uint32_t clamped_offset(const struct code_map *map, uint64_t address)
{
    return address < map->address ? 0 : (uint32_t)MIN(address - map->address, map->size);
}

bool code_map_add_span(struct code_map *map, uint64_t start, uint64_t end, uint32_t scope)
{
    struct code_span span = {clamped_offset(map, start), clamped_offset(map, end), scope};
    if (span.start_offset >= span.end_offset)
        return false;
    g_array_append_val(map->spans, span);
    return true;
}

static const struct code_line *last_line(const struct code_map *map)
{
    GArray *lines = map->lines;
    return lines->len > 0 ? &g_array_index(lines, struct code_line, lines->len - 1) : NULL;
}

void code_map_add_line(struct code_map *map, uint64_t address, uint32_t file, uint32_t line)
{
    struct code_line added = {clamped_offset(map, address), line ? file : 0, line};
    if (added.offset == map->size || added.offset < last_line(map)->offset)
        return;
    if (added.offset == last_line(map)->offset)
        g_array_set_size(map->lines, map->lines->len - 1);
    const struct code_line *previous = last_line(map);
    if (!previous || previous->file != added.file || previous->line != added.line)
        g_array_append_val(map->lines, added);
}

const struct code_scope *code_map_scope_at(const struct code_map *map, uint64_t address)
{
    uint32_t offset = clamped_offset(map, address);
    for (size_t index = map->spans->len; index-- > 0;) {
        const struct code_span *span = &g_array_index(map->spans, struct code_span, index);
        if (span->start_offset <= offset && offset < span->end_offset &&
            span->scope < map->scopes->len)
            return &g_array_index(map->scopes, struct code_scope, span->scope);
    }
    return NULL;
}

const struct code_scope *code_map_caller(const struct code_map *map, const struct code_scope *scope)
{
    const struct code_scope *scopes = &g_array_index(map->scopes, struct code_scope, 0);
    return scope->caller < (size_t)(scope - scopes) ? &scopes[scope->caller] : NULL;
}

size_t code_map_line_at(const struct code_map *map, uint64_t address)
{
    uint32_t offset = clamped_offset(map, address);
    size_t low = 0;
    size_t high = map->lines->len;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(map->lines, struct code_line, middle).offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}
