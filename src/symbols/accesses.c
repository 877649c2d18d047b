#include "symbols/accesses.h"

#include "base/pair_map.h"
#include "symbols/accesses/plan.h"

enum {
    /* Above the largest interpreter loops, which take a few milliseconds to decode. */
    LARGEST_FUNCTION_BYTES = 256 << 10,
    /* Plans take about 4 KB each. With more addresses than this, all are forgotten. */
    ADDRESS_LIMIT = 2048,
    GLOBAL_LIMIT = 32,
};

struct access_finder {
    struct binary *binary;
    struct listing code;
    GHashTable *outlines; /* by a function's start */
    GHashTable *plans;    /* by address; NULL for one that was sampled once */
};

static void destroy_outline(void *outline)
{
    outline_destroy(outline);
}

struct access_finder *access_finder_create(struct binary *binary)
{
    struct access_finder *finder = g_new0(struct access_finder, 1);
    finder->binary = binary;
    finder->outlines = g_hash_table_new_full(NULL, NULL, NULL, destroy_outline);
    finder->plans = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return finder;
}

void access_finder_destroy(struct access_finder *finder)
{
    g_hash_table_unref(finder->outlines);
    g_hash_table_unref(finder->plans);
    g_free(finder);
}

/* Also turns the listing to that code. NULL if its function is not known. */
static const struct outline *find_outline(struct access_finder *finder, uint64_t address)
{
    const struct range *function = binary_function(finder->binary, address);
    struct cursor listed = listing_bytes(&finder->code, address);
    if (!function || function->end - function->start > LARGEST_FUNCTION_BYTES ||
        (!cursor_left(&listed) &&
         !listing_init(&finder->code, binary_file(finder->binary), address)))
        return NULL;
    struct outline *outline = g_hash_table_lookup(finder->outlines, (void *)function->start);
    if (!outline) {
        outline = outline_create(&finder->code, *function);
        g_hash_table_insert(finder->outlines, (void *)function->start, outline);
    }
    return address < outline->function.end ? outline : NULL;
}

static const struct plan *find_plan(struct access_finder *finder, uint64_t address)
{
    struct plan *plan = g_hash_table_lookup(finder->plans, (void *)address);
    if (plan)
        return plan;
    const struct outline *outline = find_outline(finder, address);
    plan = outline ? plan_create(outline, &finder->code, address) : g_new0(struct plan, 1);
    g_hash_table_insert(finder->plans, (void *)address, plan);
    return plan;
}

size_t access_finder_find(struct access_finder *finder, const struct stopped_thread *thread,
                          struct access accesses[ACCESS_LIMIT])
{
    void *key = (void *)thread->code_address;
    if (g_hash_table_contains(finder->plans, key))
        return plan_resolve(find_plan(finder, thread->code_address), thread, accesses);
    if (g_hash_table_size(finder->plans) >= ADDRESS_LIMIT) {
        g_hash_table_remove_all(finder->plans);
        g_hash_table_remove_all(finder->outlines);
    }
    g_hash_table_insert(finder->plans, key, NULL);
    return 0;
}

/* x86-64 stops after the instruction, and arm64 before it. */
bool access_finder_find_watched(struct access_finder *finder, const struct stopped_thread *thread,
                                uint64_t word, struct access *access)
{
    const struct outline *outline = find_outline(finder, thread->code_address);
    uint64_t address = IS_ARM64 || !outline
                           ? thread->code_address
                           : outline_above(outline, &finder->code, thread->code_address);
    struct effects effects =
        outline && address ? listing_effects(&finder->code, address) : (struct effects){0};
    if (effects.memory.kind != OPERAND_MEMORY)
        return false;
    *access = (struct access){word, address, effects.memory.size, effects.stores};
    return plan_find_watched(find_plan(finder, thread->code_address), thread, access);
}

GArray *access_finder_list_globals(struct access_finder *finder, uint64_t code_address)
{
    GArray *globals = g_array_new(false, false, sizeof(uint64_t));
    const struct outline *outline = find_outline(finder, code_address);
    struct pair_map listed = {0};
    struct registers registers = {0};
    for (uint64_t next = outline ? outline->function.start : 0;
         next && next < outline->function.end && globals->len < GLOBAL_LIMIT;) {
        /* Knowing no register at first, it finds only the addresses that the code holds. */
        struct code_step step = step_read(&finder->code, next);
        uint64_t address = 0;
        if (step_address(&step, &registers, 0, &address) &&
            pair_map_number(&listed, address, 0) > globals->len)
            g_array_append_val(globals, address);
        step_run(&step, &registers, 0, NULL);
        next = step.operation.next;
    }
    pair_map_deinit(&listed);
    return globals;
}
