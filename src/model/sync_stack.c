#include "model/sync_stack.h"

void sync_reader_deinit(struct sync_reader *reader)
{
    pair_map_deinit(&reader->functions);
    g_clear_pointer(&reader->kernel_names, g_ptr_array_unref);
}

static struct sync_function describe(struct sync_reader *reader, const char *name)
{
    uint64_t known = pair_map_get(&reader->functions, (uintptr_t)name, 0);
    if (!known) {
        struct sync_function function = sync_describe(name);
        known = 1 << 17 | function.is_rusts << 16 | function.role << 8 | function.kind;
        pair_map_set(&reader->functions, (uintptr_t)name, 0, known);
    }
    return (struct sync_function){known >> 8 & 0xff, known & 0xff, known >> 16 & 1};
}

/* Functions come innermost first. An outer one says what a plain primitive was used for: the mutex
 * inside dl_iterate_phdr is the loader's lock. The malloc inside fputs is still the allocator, and
 * the mutex that a condition variable takes again is still a mutex. */
static void add_function(struct sync_stack *result, struct sync_function function)
{
    result->in_primitive |= function.role == SYNC_PRIMITIVE || function.role == SYNC_SPIN_LOCK ||
                            function.role == SYNC_CRITICAL;
    result->in_critical |= function.role == SYNC_CRITICAL;
    result->in_spin_lock |= function.role == SYNC_SPIN_LOCK;
    result->yields |= function.role == SYNC_YIELD;
    result->is_rusts |= function.is_rusts;
    bool is_plain =
        result->kind == WAIT_OTHER || (result->kind == WAIT_MUTEX && function.kind != WAIT_CONDVAR);
    if (function.kind != WAIT_OTHER &&
        (is_plain || (result->kind == WAIT_CONDVAR && function.kind == WAIT_BARRIER)))
        result->kind = function.kind;
}

struct sync_stack sync_read_stack(struct sync_reader *reader, uint32_t stack)
{
    const struct code *code = reader->code;
    struct sync_stack result = {0};
    for (uint32_t id = stack; id >= STACK_FIRST_ID; id = code_stack(code, id)->caller) {
        const struct location *location = code_location(code, code_stack(code, id)->location);
        /* A function that ends in a jump leaves no frame, but its caller's call still names it. */
        if (id != stack && location->callee)
            add_function(&result, describe(reader, location->callee));
        for (uint32_t i = 0; i < location->frame_count; i++) {
            const struct function *function = code_frame(code, location->first_frame + i)->function;
            if (function->origin == ORIGIN_USER)
                return result;
            if (function->origin == ORIGIN_RUNTIME && !result.runtime)
                result.runtime = function->module;
            if (function->has_symbol)
                add_function(&result, describe(reader, function->name));
        }
    }
    return result;
}

struct kernel_path sync_read_kernel_stack(struct sync_reader *reader, uint32_t kernel_stack,
                                          uint32_t *reason_stack)
{
    const struct code *code = reader->code;
    if (!reader->kernel_names)
        reader->kernel_names = g_ptr_array_new();
    GPtrArray *names = reader->kernel_names;
    g_ptr_array_set_size(names, 0);
    for (uint32_t id = kernel_stack; id >= STACK_FIRST_ID; id = code_stack(code, id)->caller) {
        const struct location *location = code_location(code, code_stack(code, id)->location);
        const struct function *function = code_frame(code, location->first_frame)->function;
        if (!function->has_symbol || (names->len == 0 && linux_is_plumbing(function->name)))
            continue;
        if (names->len == 0)
            *reason_stack = id;
        g_ptr_array_add(names, (void *)function->name);
    }
    return (struct kernel_path){(const char *const *)names->pdata, names->len};
}
