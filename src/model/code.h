/* The code of a recording: modules, functions, locations and the tree of stacks.
 *
 * What several segments declare is kept once. Strings are interned, so equal ones are the same
 * pointer, and are "" when unknown. After code_finish every location has a frame and every function
 * a name. What is not code but must show up in a stack, such as the reason why it was cut, is a
 * frame too, with a name in square brackets. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/pair_map.h"
#include "model/id_map.h"
#include "recording/reader.h"
#include "runtimes/origin.h"

/* In a label, what comes between a function without a symbol and its nearest named caller. */
#define UNDER " (under "

struct module {
    const char *path;
    const char *name; /* the base name */
    enum module_kind kind;
    enum origin origin;
};

struct function {
    uint32_t id; /* its index in code.functions */
    const struct module *module;
    const char *name;  /* for one without a symbol, its module and range: "pigz+0x4a30..0x4f12" */
    const char *plain; /* without parameters and template arguments, or the range's end */
    const char *label; /* the name and, without a symbol, "(under CALLER)" */
    const struct function *named_caller; /* that caller, or NULL */
    /* If another in its module has the same name, what tells them apart: "parse.c:12". */
    const char *distinction;
    bool has_symbol;
    bool wraps_lock; /* it only passes a lock or a wait on to libc */
    enum origin origin;
    const char *file; /* of its definition */
    uint32_t line;
    uint32_t identity; /* as in the recording */
    uint64_t start;    /* with a symbol, the lowest address of its stretches; 0 when unknown */
    uint64_t address;  /* these two only without a symbol */
    uint64_t size;
};

struct frame {
    struct function *function;
    const char *file;
    uint32_t file_id; /* a small number for `file`; 0 for "" */
    uint32_t line;
    uint32_t location;
};

struct location {
    const struct module *module;
    uint64_t address;
    const char *callee;   /* the imported function that is called here, or NULL */
    uint32_t first_frame; /* innermost first: all but the last are inlined */
    uint32_t frame_count;
};

/* As in the recording, ids below STACK_FIRST_ID are roots and a caller has the smaller id. */
struct stack {
    uint32_t caller;
    uint32_t location; /* 0 for STACK_NONE and STACK_WHOLE */
    uint32_t depth;
    uint8_t root;
    bool leaves_system; /* some frame is in a module that is not the system's */
};

struct code {
    GStringChunk *strings;
    GPtrArray *modules; /* by the recording's id */
    GPtrArray *functions;
    GArray *frames;
    GArray *locations;
    GArray *stacks;
    /* Stacks of one frame, for CPU time that has no other. */
    uint32_t not_sampled_stack;
    uint32_t unknown_stack;
    uint32_t unknown_kernel_stack;

    /* Only for reading. */
    GPtrArray *made_up_modules;
    GHashTable *function_set;
    struct pair_map file_ids;
    struct pair_map location_by_address;
    struct pair_map stack_by_caller;
    struct id_map function_ids;
    struct id_map location_ids;
    struct id_map stack_ids;
};

/* Why the stacks under `root` were cut, and what the user can do about it, which may be NULL. */
struct cut_cause {
    const char *cause;
    const char *remedy;
};
struct cut_cause code_cut_cause(enum stack_root root);

void code_init(struct code *code);
void code_deinit(struct code *code);
const char *code_intern(struct code *code, const char *text);
const char *code_intern_printf(struct code *code, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes the rows of any table that describes code, and ignores the others. */
void code_read(struct code *code, const struct recording_chunk *chunk);
/* Ends the reading. Frames do not move after this. */
void code_finish(struct code *code);

/* Its label and any distinction: "parse (parse.c:12)". Free it with g_free. */
char *code_distinct_label(const struct function *function);

/* The function or stack that has `id` in the recording. */
struct function *code_recorded_function(const struct code *code, uint32_t id);
static inline uint32_t code_recorded_stack(const struct code *code, uint32_t id)
{
    return id < STACK_FIRST_ID ? id : id_map_get(&code->stack_ids, id);
}

static inline const struct stack *code_stack(const struct code *code, uint32_t id)
{
    return &g_array_index(code->stacks, struct stack, id);
}

static inline const struct location *code_location(const struct code *code, uint32_t id)
{
    return &g_array_index(code->locations, struct location, id);
}

static inline const struct frame *code_frame(const struct code *code, uint32_t index)
{
    return &g_array_index(code->frames, struct frame, index);
}
