/* All that the debug information says about one stretch of code, usually one function: what was
 * inlined where, and the lines. It answers for every address in the stretch and refers to nothing
 * but a string table, so it is also what the cache keeps.
 *
 * Offsets count from the start of the stretch. Names and files are numbers in the string table. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_SCOPE UINT32_MAX

/* The same wherever the function's code ends up. */
struct function_identity {
    uint32_t name; /* may still be mangled */
    uint32_t file;
    uint32_t line;
};

/* The function itself, or an inlined call. */
struct code_scope {
    struct function_identity function;
    uint32_t caller; /* an earlier scope, or NO_SCOPE */
    uint32_t call_file;
    uint32_t call_line;
};

struct code_span {
    uint32_t start_offset;
    uint32_t end_offset;
    uint32_t scope;
};

/* Holds until the next one. */
struct code_line {
    uint32_t offset;
    uint32_t file;
    uint32_t line;
};

struct code_map {
    uint64_t address;
    uint32_t size;
    GArray *scopes;
    GArray *spans; /* those of a call come after those of its caller */
    GArray *lines; /* by offset */
};

struct code_map *code_map_create(uint64_t address, uint32_t size);
void code_map_destroy(struct code_map *map);

/* Adds the part of the range that is inside the stretch, and says whether there is one. */
bool code_map_add_span(struct code_map *map, uint64_t start, uint64_t end, uint32_t scope);
/* Calls must come in address order. Of several for one address, the last counts. */
void code_map_add_line(struct code_map *map, uint64_t address, uint32_t file, uint32_t line);

/* The innermost scope at `address`, or NULL. */
const struct code_scope *code_map_scope_at(const struct code_map *map, uint64_t address);
/* The scope that `scope` is inlined into, or NULL. */
const struct code_scope *code_map_caller(const struct code_map *map,
                                         const struct code_scope *scope);
/* The index in `lines` of the line at `address`. There always is one, if only line 0. */
size_t code_map_line_at(const struct code_map *map, uint64_t address);
