/* A linker lays code out in the order of its inputs: the entry point, the program, and last libc,
 * beginning with the two functions through which the entry point calls main. */
#include "model/static_libc.h"

#include "model/stacks.h"

/* The outermost frames of a main thread. */
enum {
    ENTRY,
    START_MAIN,
    CALL_MAIN,
    MAIN,
    START_FRAME_COUNT,
};

enum {
    /* glibc's two functions come from one small file. */
    START_FILE_BYTES = 4096
};

/* libc's first function, if these are the frames of such a program's main thread. */
static const struct function *find_first(const GPtrArray *frames)
{
    if (frames->len < START_FRAME_COUNT)
        return NULL;
    const struct function *start[START_FRAME_COUNT];
    for (uint32_t depth = 0; depth < START_FRAME_COUNT; depth++) {
        start[depth] = ((const struct frame *)frames->pdata[frames->len - 1 - depth])->function;
        if (start[depth]->has_symbol || start[depth]->module != start[ENTRY]->module)
            return NULL;
    }
    uint64_t address = start[CALL_MAIN]->address;
    bool is_in_order = start[ENTRY]->address < address && start[MAIN]->address < address &&
                       start[START_MAIN]->address - address < START_FILE_BYTES;
    return is_in_order ? start[CALL_MAIN] : NULL;
}

void static_libc_mark(struct profile *profile)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct pair_map first_addresses = {0}; /* by module */
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = profile_thread(profile, id);
        if (thread->tid != thread->pid)
            continue;
        stack_expand(&profile->code, thread->deepest_stack, STACK_NONE, frames);
        const struct function *first = find_first(frames);
        if (first)
            pair_map_set(&first_addresses, (uintptr_t)first->module, 0, first->address);
    }
    for (uint32_t id = 0; id < profile->code.functions->len; id++) {
        struct function *function = g_ptr_array_index(profile->code.functions, id);
        uint64_t first_address = pair_map_get(&first_addresses, (uintptr_t)function->module, 0);
        if (first_address && function->address >= first_address)
            function->origin = ORIGIN_SYSTEM;
    }
    pair_map_deinit(&first_addresses);
}
