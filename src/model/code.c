#include "model/code.h"

#include <inttypes.h>

#include "model/names.h"
#include "runtimes/sync.h"

struct cut_cause code_cut_cause(enum stack_root root)
{
    static const struct cut_cause causes[STACK_FIRST_ID] = {
        [STACK_NO_UNWIND_INFO] = {"no unwind information",
                                  "A coroutine's stack (makecontext) ends so and lacks nothing. "
                                  "Other code needs -fasynchronous-unwind-tables, or .cfi "
                                  "directives in assembly."},
        [STACK_BAD_UNWIND_INFO] = {"bad unwind information",
                                   "Check the .cfi directives of the outermost function."},
        [STACK_TOO_DEEP] = {"stack too deep",
                            "Self times are right; the totals of the outer functions are too low."},
        [STACK_UNREADABLE] = {"unreadable stack",
                              "Look for very large frames, and for coroutines or signal handlers "
                              "on stacks of their own."},
        [STACK_OVERLOAD] = {"recorder overloaded",
                            "Leave the recorder some CPU time, or lower --rate."},
        [STACK_UNKNOWN_CODE] = {"unknown code",
                                "Keep the program's files in place while it is recorded; code "
                                "that is generated at run time cannot be unwound."},
        [STACK_UNSUPPORTED] = {"32-bit program", "Build the program for 64 bits."},
        [STACK_FEW_REGISTERS] =
            {"registers not known",
             "Without privilege, few registers of a waiting thread can be read: record with sudo."},
    };
    return causes[root].cause ? causes[root] : (struct cut_cause){"unknown cause", NULL};
}

const char *code_intern(struct code *code, const char *text)
{
    return g_string_chunk_insert_const(code->strings, text);
}

const char *code_intern_printf(struct code *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return code_intern(code, text);
}

static guint hash_function(gconstpointer key)
{
    const struct function *function = key;
    return g_direct_hash(function->name) * 31 + g_direct_hash(function->module) + function->line +
           function->identity;
}

static gboolean are_same_function(gconstpointer first_key, gconstpointer second_key)
{
    const struct function *first = first_key;
    const struct function *second = second_key;
    return first->module == second->module && first->name == second->name &&
           first->file == second->file && first->line == second->line &&
           first->identity == second->identity;
}

static struct function *intern_function(struct code *code, const struct function *key)
{
    struct function *function = g_hash_table_lookup(code->function_set, key);
    if (function)
        return function;
    function = g_memdup2(key, sizeof *key);
    function->id = code->functions->len;
    function->label = function->name;
    function->origin = function->module->origin;
    if (function->has_symbol) {
        g_autofree char *plain = name_plain(function->name);
        function->plain = code_intern(code, plain);
        if (function->origin == ORIGIN_USER)
            function->origin = origin_of_function(plain, function->file);
        function->wraps_lock = function->origin == ORIGIN_USER && sync_is_wrapper(plain);
    } else if (!function->plain) {
        function->plain = function->name;
    }
    g_ptr_array_add(code->functions, function);
    g_hash_table_add(code->function_set, function);
    return function;
}

/* A function without a symbol: a range, one address, or with neither the rest of its module. */
static struct function *intern_unnamed(struct code *code, const struct module *module,
                                       uint64_t address, uint64_t size)
{
    struct function key = {
        .module = module, .file = code_intern(code, ""), .address = address, .size = size};
    if (address || size)
        key.plain = code_intern_printf(code, "%s+0x%" PRIx64, module->name, address);
    else if (module->kind == MODULE_FILE)
        key.plain = code_intern_printf(code, "%s+[unknown]", module->name);
    else
        key.plain = module->name;
    key.name =
        size ? code_intern_printf(code, "%s..0x%" PRIx64, key.plain, address + size) : key.plain;
    return intern_function(code, &key);
}

static uint32_t add_location(struct code *code, const struct module *module, uint64_t address)
{
    struct location location = {.module = module, .address = address};
    g_array_append_val(code->locations, location);
    return code->locations->len - 1;
}

static void add_frame(struct code *code, uint32_t location_id, struct function *function,
                      const char *file, uint32_t line)
{
    struct location *location = &g_array_index(code->locations, struct location, location_id);
    if (location->frame_count++ == 0)
        location->first_frame = code->frames->len;
    file = code_intern(code, file);
    uint32_t file_id = *file ? pair_map_number(&code->file_ids, (uintptr_t)file, 0) : 0;
    struct frame frame = {function, file, file_id, line, location_id};
    g_array_append_val(code->frames, frame);
}

static uint32_t intern_stack(struct code *code, uint32_t caller, uint32_t location)
{
    uint32_t id = (uint32_t)pair_map_get(&code->stack_by_caller, caller, location);
    if (id)
        return id;
    struct stack stack = *code_stack(code, caller);
    stack.caller = caller;
    stack.location = location;
    stack.depth++;
    stack.leaves_system |= code_location(code, location)->module->origin > ORIGIN_SYSTEM;
    id = code->stacks->len;
    g_array_append_val(code->stacks, stack);
    pair_map_set(&code->stack_by_caller, caller, location, id);
    return id;
}

static uint32_t make_up_location(struct code *code, const char *module_name, const char *name,
                                 enum origin origin)
{
    struct module *module = g_new(struct module, 1);
    module_name = code_intern(code, module_name);
    *module = (struct module){module_name, module_name, MODULE_UNKNOWN, origin};
    g_ptr_array_add(code->made_up_modules, module);
    struct function key = {
        .module = module, .name = code_intern(code, name), .file = code_intern(code, "")};
    uint32_t location = add_location(code, module, 0);
    add_frame(code, location, intern_function(code, &key), "", 0);
    return location;
}

static uint32_t make_up_stack(struct code *code, const char *name, enum origin origin)
{
    return intern_stack(code, STACK_WHOLE, make_up_location(code, name, name, origin));
}

static void add_roots(struct code *code)
{
    for (uint32_t root = 0; root < STACK_FIRST_ID; root++) {
        struct stack stack = {.root = (uint8_t)root};
        if (root > STACK_FEW_REGISTERS + 1) {
            stack.location = code_stack(code, root - 1)->location;
        } else if (root > STACK_WHOLE) {
            g_autofree char *name = g_strdup_printf("[truncated: %s]", code_cut_cause(root).cause);
            stack.location = make_up_location(code, "[truncated]", name, ORIGIN_NONE);
        }
        g_array_append_val(code->stacks, stack);
    }
    code->not_sampled_stack = make_up_stack(code, "[not sampled]", ORIGIN_NONE);
    code->unknown_stack = make_up_stack(code, "[no stack]", ORIGIN_NONE);
    code->unknown_kernel_stack = make_up_stack(code, "[kernel]", ORIGIN_KERNEL);
}

void code_init(struct code *code)
{
    *code = (struct code){
        .strings = g_string_chunk_new(1 << 16),
        .modules = g_ptr_array_new_with_free_func(g_free),
        .made_up_modules = g_ptr_array_new_with_free_func(g_free),
        .functions = g_ptr_array_new_with_free_func(g_free),
        .function_set = g_hash_table_new(hash_function, are_same_function),
        .frames = g_array_new(false, false, sizeof(struct frame)),
        .locations = g_array_new(false, true, sizeof(struct location)),
        .stacks = g_array_new(false, false, sizeof(struct stack)),
    };
    id_map_init(&code->function_ids);
    id_map_init(&code->location_ids);
    id_map_init(&code->stack_ids);
    g_array_set_size(code->locations, 1);
    add_roots(code);
}

void code_deinit(struct code *code)
{
    g_string_chunk_free(code->strings);
    g_ptr_array_unref(code->modules);
    g_ptr_array_unref(code->made_up_modules);
    g_hash_table_unref(code->function_set);
    g_ptr_array_unref(code->functions);
    g_array_unref(code->frames);
    g_array_unref(code->locations);
    g_array_unref(code->stacks);
    pair_map_deinit(&code->file_ids);
    pair_map_deinit(&code->location_by_address);
    pair_map_deinit(&code->stack_by_caller);
    id_map_deinit(&code->function_ids);
    id_map_deinit(&code->location_ids);
    id_map_deinit(&code->stack_ids);
}

struct function *code_recorded_function(const struct code *code, uint32_t id)
{
    return g_ptr_array_index(code->functions, id_map_get(&code->function_ids, id));
}

static void read_module(struct code *code, const struct module_record *record)
{
    if (record->id >= code->modules->len)
        g_ptr_array_set_size(code->modules, (int)record->id + 1);
    if (g_ptr_array_index(code->modules, record->id))
        return;
    struct module *module = g_new(struct module, 1);
    module->path = code_intern(code, *record->path ? record->path : "[unknown]");
    module->name = code_intern(code, name_of_file(module->path));
    module->kind = MIN(record->kind, MODULE_UNKNOWN);
    module->origin = record->kind == MODULE_KERNEL ? ORIGIN_KERNEL : origin_of_module(module->name);
    g_ptr_array_index(code->modules, record->id) = module;
}

static void read_location(struct code *code, const struct location_record *record)
{
    const struct module *module = g_ptr_array_index(code->modules, record->module);
    /* Elsewhere one address can be different code at different times. */
    bool is_fixed = record->frame_type == FRAME_NATIVE || record->frame_type == FRAME_KERNEL;
    uint32_t id = 0;
    if (is_fixed)
        id = (uint32_t)pair_map_get(&code->location_by_address, record->module, record->address);
    if (!id)
        id = add_location(code, module, record->address);
    if (is_fixed)
        pair_map_set(&code->location_by_address, record->module, record->address, id);
    id_map_add(&code->location_ids, record->id, id);
}

static void read_stack(struct code *code, const struct stack_record *record)
{
    /* A caller from an earlier segment is against the format, and counts as a cut. */
    uint32_t caller = code_recorded_stack(code, record->caller);
    uint32_t id = intern_stack(code, caller ? caller : STACK_FIRST_ID - 1,
                               id_map_get(&code->location_ids, record->location));
    id_map_add(&code->stack_ids, record->id, id);
}

static void read_function(struct code *code, const struct function_record *record)
{
    struct function key = {
        .module = g_ptr_array_index(code->modules, record->module),
        .name = code_intern(code, record->name),
        .has_symbol = true,
        .file = code_intern(code, record->file),
        .line = record->line,
        .identity = record->identity,
    };
    struct function *function =
        *record->name
            ? intern_function(code, &key)
            : intern_unnamed(code, key.module, record->size ? record->address : 0, record->size);
    if (record->size && (!function->start || record->address < function->start))
        function->start = record->address;
    id_map_add(&code->function_ids, record->id, function->id);
}

/* gcc says that a function which takes the place of one of libc's is defined in libc's header. */
static void check_origin(struct function *function, const char *running_file)
{
    if (function->origin == ORIGIN_SYSTEM && function->module->origin == ORIGIN_USER &&
        *function->file && *running_file)
        function->origin = origin_of_function(function->plain, running_file);
}

static void read_symbols(struct code *code, const struct symbol_record *records, size_t count)
{
    bool is_wanted = false;
    for (size_t i = 0; i < count; i++) {
        const struct symbol_record *record = &records[i];
        uint32_t location = id_map_get(&code->location_ids, record->location);
        if (i == 0 || record->location != records[i - 1].location)
            is_wanted = code_location(code, location)->frame_count == 0;
        if (is_wanted && *record->callee)
            g_array_index(code->locations, struct location, location).callee =
                code_intern(code, record->callee);
        if (is_wanted) {
            struct function *function = code_recorded_function(code, record->function);
            add_frame(code, location, function, record->file, record->line);
            if (i + 1 == count || records[i + 1].location != record->location)
                check_origin(function, record->file);
        }
    }
}

void code_read(struct code *code, const struct recording_chunk *chunk)
{
    if (chunk->table == TABLE_SEGMENT)
        id_map_clear(&code->stack_ids);
    if (chunk->table == TABLE_SYMBOLS)
        read_symbols(code, chunk->rows, chunk->row_count);
    for (size_t i = 0; i < chunk->row_count; i++) {
        switch (chunk->table) {
        case TABLE_MODULES:
            read_module(code, (const struct module_record *)chunk->rows + i);
            break;
        case TABLE_LOCATIONS:
            read_location(code, (const struct location_record *)chunk->rows + i);
            break;
        case TABLE_STACKS:
            read_stack(code, (const struct stack_record *)chunk->rows + i);
            break;
        case TABLE_FUNCTIONS:
            read_function(code, (const struct function_record *)chunk->rows + i);
            break;
        default:
            return;
        }
    }
}

char *code_distinct_label(const struct function *function)
{
    if (!function->distinction)
        return g_strdup(function->label);
    return g_strdup_printf("%s (%s)", function->label, function->distinction);
}

static void distinguish(struct code *code, struct function *function)
{
    if (*function->file)
        function->distinction =
            code_intern_printf(code, "%s:%u", name_of_file(function->file), function->line);
    else if (function->start)
        function->distinction = code_intern_printf(code, "0x%" PRIx64, function->start);
}

static void distinguish_namesakes(struct code *code)
{
    struct pair_map firsts = {0}; /* of module and name: a function's id, plus one */
    for (uint32_t id = 0; id < code->functions->len; id++) {
        struct function *function = g_ptr_array_index(code->functions, id);
        uintptr_t module = (uintptr_t)function->module;
        uint64_t first = pair_map_get(&firsts, module, (uintptr_t)function->name);
        if (first) {
            distinguish(code, g_ptr_array_index(code->functions, first - 1));
            distinguish(code, function);
        } else {
            pair_map_set(&firsts, module, (uintptr_t)function->name, id + 1);
        }
    }
    pair_map_deinit(&firsts);
}

void code_finish(struct code *code)
{
    for (uint32_t id = 1; id < code->locations->len; id++) {
        const struct location *location = code_location(code, id);
        if (location->frame_count == 0)
            add_frame(code, id, intern_unnamed(code, location->module, location->address, 0), "",
                      0);
    }
    distinguish_namesakes(code);
    pair_map_deinit(&code->location_by_address);
    pair_map_deinit(&code->stack_by_caller);
}
