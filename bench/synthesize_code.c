#include "synthesize_code.h"

#include "base/pair_map.h"

enum {
    MODULE_STORE = MODULE_LIBC + 1,
    MODULE_SQUEEZE,
};

enum {
    LINES_PER_FUNCTION = 40,
    CALL_LINES = 30, /* the first lines of a function make its calls, and the rest its work */
    WORK_LINES = 4,
    CALLEE_COUNT = 3,      /* of each made-up function */
    CALLEE_STRIDE = 4,     /* between the numbers of those */
    GREATEST_DESCENT = 14, /* made-up frames on one stack */
    HELPER_ODDS = 6,       /* one in so many stacks ends in libc */
};

/* A function belongs to the first of these that its name begins with. */
static const struct unit {
    const char *prefix;
    uint32_t module;
    const char *file;
} units[] = {
    {"main", MODULE_PROGRAM, "src/main.c"},
    {"config_", MODULE_PROGRAM, "src/config.c"},
    {"net_", MODULE_PROGRAM, "src/net.c"},
    {"request_", MODULE_PROGRAM, "src/request.c"},
    {"http_", MODULE_PROGRAM, "src/http.c"},
    {"cache_", MODULE_PROGRAM, "src/cache.c"},
    {"query_", MODULE_PROGRAM, "src/query.c"},
    {"json_", MODULE_PROGRAM, "src/json.c"},
    {"stats_", MODULE_PROGRAM, "src/stats.c"},
    {"log_", MODULE_PROGRAM, "src/log.c"},
    {"session_", MODULE_PROGRAM, "src/session.c"},
    {"store_", MODULE_STORE, "store/store.c"},
    {"btree_", MODULE_STORE, "store/btree.c"},
    {"squeeze_", MODULE_SQUEEZE, "squeeze/squeeze.c"},
    {"", MODULE_LIBC, "glibc/libc.c"},
};

#define MAIN "__libc_start_main main "
#define THREAD "clone3 start_thread "
#define ACCEPTOR THREAD "net_acceptor "
#define WORKER THREAD "request_worker "
#define REQUEST WORKER "request_serve "
#define STORAGE THREAD "store_thread "
#define COMPRESSOR THREAD "log_compressor "
#define KEEPER THREAD "session_keeper "

static const struct site_path {
    const char *frames; /* from the outermost */
    /* For work: the prefix of the made-up functions that it goes on into, by so many paths. */
    const char *prefix;
    uint32_t path_count;
} site_paths[SITE_COUNT] = {
    [SITE_LOAD] = {MAIN "config_load", "config_", 200},
    [SITE_CREATE] = {MAIN "main_start_pools pthread_create"},
    [SITE_SUPERVISE] = {MAIN "main_supervise", "stats_", 30},
    [SITE_MAIN_SLEEP] = {MAIN "main_supervise clock_nanosleep"},
    [SITE_ACCEPT] = {ACCEPTOR "accept4"},
    [SITE_HANDSHAKE] = {ACCEPTOR "net_handshake", "net_", 100},
    [SITE_SEND_CONNECTION] = {ACCEPTOR "net_dispatch pthread_cond_signal"},
    [SITE_TAKE_CONNECTION] = {WORKER "request_next pthread_cond_wait"},
    [SITE_RECEIVE] = {REQUEST "net_receive recv"},
    [SITE_PARSE] = {REQUEST "http_parse", "http_", 500},
    [SITE_LOCK_CACHE] = {REQUEST "cache_get pthread_mutex_lock"},
    [SITE_LOOK_UP] = {REQUEST "cache_get cache_look_up", "cache_", 50},
    [SITE_EVICT] = {REQUEST "cache_get cache_evict", "cache_", 100},
    [SITE_UNLOCK_CACHE] = {REQUEST "cache_get pthread_mutex_unlock"},
    [SITE_SEND_READ] = {REQUEST "store_get pthread_cond_signal"},
    [SITE_TAKE_ANSWER] = {REQUEST "store_get pthread_cond_wait"},
    [SITE_QUERY] = {REQUEST "query_run", "query_", SITE_STACK_LIMIT},
    [SITE_RENDER] = {REQUEST "json_render", "json_", 400},
    [SITE_SPIN] = {REQUEST "stats_count pthread_spin_lock"},
    [SITE_SEND_BLOCK] = {REQUEST "log_submit pthread_cond_signal"},
    [SITE_TAKE_READ] = {STORAGE "store_next pthread_cond_wait"},
    [SITE_READ_FILE] = {STORAGE "store_fetch btree_page_in pread64"},
    [SITE_SEARCH] = {STORAGE "store_fetch", "btree_", 300},
    [SITE_ANSWER] = {STORAGE "store_complete pthread_cond_signal"},
    [SITE_TAKE_BLOCK] = {COMPRESSOR "log_next pthread_cond_wait"},
    [SITE_COMPRESS] = {COMPRESSOR "squeeze_stream", "squeeze_", 300},
    [SITE_LOCK_LOG] = {COMPRESSOR "log_append pthread_mutex_lock"},
    [SITE_APPEND] = {COMPRESSOR "log_append", "log_", 30},
    [SITE_UNLOCK_LOG] = {COMPRESSOR "log_append pthread_mutex_unlock"},
    [SITE_KEEPER_SLEEP] = {KEEPER "clock_nanosleep"},
    [SITE_EXPIRE] = {KEEPER "session_expire", "session_", 50},
};

static const char *const verbs[] = {"read", "scan", "check", "merge", "find", "copy", "hash"};
static const char *const nouns[] = {"block", "header", "entry", "range", "field", "key", "value"};
static const char *const helpers[] = {"memcpy", "memcmp", "strlen", "memset"};

struct code {
    struct maker *maker;
    GHashTable *functions; /* struct function_record, by name */
    uint32_t function_counts[G_N_ELEMENTS(units)];
    struct pair_map locations; /* by function and line */
    struct pair_map stacks;    /* by caller and location */
};

/* A function that is running, and the stack of its callers. */
struct frame {
    uint32_t callers;
    const struct function_record *function;
};

static const struct function_record *find_function(struct code *code, const char *name)
{
    struct function_record *function = g_hash_table_lookup(code->functions, name);
    if (function)
        return function;
    size_t unit = 0;
    while (!g_str_has_prefix(name, units[unit].prefix))
        unit++;
    char *own_name = g_strdup(name);
    uint32_t line = 1 + LINES_PER_FUNCTION * code->function_counts[unit]++;
    function = g_new(struct function_record, 1);
    *function =
        (struct function_record){.module = units[unit].module, own_name, units[unit].file, line};
    maker_add_function(code->maker, function);
    g_hash_table_insert(code->functions, own_name, function);
    return function;
}

/* The stack with `frame` at that many lines into its function. */
static uint32_t find_stack(struct code *code, struct frame frame, uint32_t line_offset)
{
    const struct function_record *function = frame.function;
    uint32_t location = pair_map_get(&code->locations, function->id, line_offset);
    if (!location) {
        location = maker_add_location(code->maker, function, function->line + line_offset);
        pair_map_set(&code->locations, function->id, line_offset, location);
    }
    uint32_t stack = pair_map_get(&code->stacks, frame.callers, location);
    if (!stack) {
        stack = maker_add_stack(code->maker, frame.callers, location);
        pair_map_set(&code->stacks, frame.callers, location, stack);
    }
    return stack;
}

/* A function always calls another from the same line. */
static struct frame enter(struct code *code, struct frame caller, const char *name)
{
    const struct function_record *callee = find_function(code, name);
    return (struct frame){find_stack(code, caller, 1 + callee->id % CALL_LINES), callee};
}

/* Made-up functions call only those with higher numbers, so none is recursive. */
static struct frame descend(struct code *code, struct frame frame, const char *prefix)
{
    uint32_t number = roll(code->maker, CALLEE_COUNT);
    uint32_t depth = 1 + roll(code->maker, GREATEST_DESCENT);
    for (; depth > 0 && number < G_N_ELEMENTS(verbs) * G_N_ELEMENTS(nouns); depth--) {
        g_autofree char *name = g_strconcat(prefix, verbs[number % G_N_ELEMENTS(verbs)], "_",
                                            nouns[number / G_N_ELEMENTS(verbs)], NULL);
        frame = enter(code, frame, name);
        number += 1 + CALLEE_STRIDE * roll(code->maker, CALLEE_COUNT);
    }
    if (roll(code->maker, HELPER_ODDS) == 0)
        frame = enter(code, frame, helpers[roll(code->maker, G_N_ELEMENTS(helpers))]);
    return frame;
}

static void add_site(struct code *code, const struct site_path *path, struct site_stacks *stacks)
{
    g_auto(GStrv) names = g_strsplit(path->frames, " ", 0);
    struct frame frame = {STACK_WHOLE, find_function(code, names[0])};
    for (char **name = names + 1; *name; name++)
        frame = enter(code, frame, *name);
    stacks->count = MAX(path->path_count, 1);
    for (uint32_t i = 0; i < stacks->count; i++) {
        struct frame leaf = path->prefix ? descend(code, frame, path->prefix) : frame;
        stacks->ids[i] = find_stack(code, leaf, CALL_LINES + 1 + roll(code->maker, WORK_LINES));
    }
}

struct site_stacks *code_add(struct maker *maker)
{
    ADD(maker, TABLE_MODULES, module_record, MODULE_STORE, MODULE_FILE, "/opt/libstore.so");
    ADD(maker, TABLE_MODULES, module_record, MODULE_SQUEEZE, MODULE_FILE, "/opt/libsqueeze.so");
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct code code = {maker, functions};
    struct site_stacks *sites = g_new0(struct site_stacks, SITE_COUNT);
    for (size_t site = 0; site < SITE_COUNT; site++)
        add_site(&code, &site_paths[site], &sites[site]);
    pair_map_deinit(&code.locations);
    pair_map_deinit(&code.stacks);
    return sites;
}
