#include "symbols/accesses.h"

#include "base/pair_map.h"
#include "symbols/accesses/plan.h"
#include "symbols/accesses/stride.h"

enum {
    /* Above the largest interpreter loops, which take a few milliseconds to decode. */
    LARGEST_FUNCTION_BYTES = 256 << 10,
    /* Plans take about 4 KB each. With more addresses than this, all are forgotten. */
    ADDRESS_LIMIT = 2048,
    GLOBAL_LIMIT = 32,
    /* Decoding this much takes 10 µs, which each sample in a function earns it. */
    BYTES_PER_SAMPLE = 400,
};

struct access_finder {
    struct binary *binary;
    struct listing code;
    GHashTable *outlines;          /* by a function's start */
    GHashTable *plans;             /* by address; NULL for one that was sampled once */
    GHashTable *globals;           /* by a function's start */
    struct pair_map sample_counts; /* by a function's start */
    struct pair_map strides;       /* by address: 1, or 2 for a small one */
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
    finder->globals = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return finder;
}

void access_finder_destroy(struct access_finder *finder)
{
    g_hash_table_unref(finder->outlines);
    g_hash_table_unref(finder->plans);
    g_hash_table_unref(finder->globals);
    pair_map_deinit(&finder->sample_counts);
    pair_map_deinit(&finder->strides);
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

static bool is_worth_decoding(struct access_finder *finder, uint64_t address)
{
    const struct range *function = binary_function(finder->binary, address);
    if (!function)
        return true;
    uint64_t count = pair_map_get(&finder->sample_counts, function->start, 0) + 1;
    pair_map_set(&finder->sample_counts, function->start, 0, count);
    return count * BYTES_PER_SAMPLE >= function->end - function->start;
}

size_t access_finder_find(struct access_finder *finder, const struct stopped_thread *thread,
                          struct access accesses[ACCESS_LIMIT])
{
    void *key = (void *)thread->code_address;
    void *plan = NULL;
    if (g_hash_table_lookup_extended(finder->plans, key, NULL, &plan))
        return plan || is_worth_decoding(finder, thread->code_address)
                   ? plan_resolve(find_plan(finder, thread->code_address), thread, accesses)
                   : 0;
    if (g_hash_table_size(finder->plans) >= ADDRESS_LIMIT) {
        g_hash_table_remove_all(finder->plans);
        g_hash_table_remove_all(finder->outlines);
        g_hash_table_remove_all(finder->globals);
        pair_map_deinit(&finder->strides);
    }
    g_hash_table_insert(finder->plans, key, NULL);
    return 0;
}

/* x86-64 stops after the instruction, and arm64 before it. */
bool access_finder_find_watched(struct access_finder *finder, const struct stopped_thread *thread,
                                uint64_t word, struct access *access)
{
    const struct outline *outline = find_outline(finder, thread->code_address);
    uint64_t address =
        IS_ARM64 || !outline ? thread->code_address : outline_above(outline, thread->code_address);
    struct effects effects =
        outline && address ? listing_effects(&finder->code, address) : (struct effects){0};
    if (effects.memory.kind != OPERAND_MEMORY)
        return false;
    *access = (struct access){word, address, effects.memory.size, effects.stores};
    return plan_find_watched(find_plan(finder, thread->code_address), thread, access);
}

bool access_finder_is_sequential(struct access_finder *finder, uint64_t code_address)
{
    if (!pair_map_get(&finder->strides, code_address, 0)) {
        const struct outline *outline = find_outline(finder, code_address);
        bool is_small =
            outline &&
            stride_is_small(&finder->code, outline_loop(outline, code_address), code_address);
        pair_map_set(&finder->strides, code_address, 0, 1 + is_small);
    }
    return pair_map_get(&finder->strides, code_address, 0) > 1;
}

/* Knowing no register at first, it finds only the addresses that the code holds. */
static GArray *read_globals(struct listing *code, struct range function)
{
    GArray *globals = g_array_new(false, false, sizeof(uint64_t));
    struct pair_map listed = {0};
    struct registers registers = {0};
    for (uint64_t next = function.start;
         next && next < function.end && globals->len < GLOBAL_LIMIT;) {
        struct code_step step = step_read(code, next);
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

GArray *access_finder_list_globals(struct access_finder *finder, uint64_t code_address)
{
    const struct outline *outline = find_outline(finder, code_address);
    if (!outline)
        return NULL;
    void *key = (void *)outline->function.start;
    if (!g_hash_table_contains(finder->globals, key))
        g_hash_table_insert(finder->globals, key, read_globals(&finder->code, outline->function));
    return g_array_ref(g_hash_table_lookup(finder->globals, key));
}
