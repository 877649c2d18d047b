#include "model/pools.h"

#include "model/names.h"
#include "model/stacks.h"

#define UNNAMED_CLOSURE "{{closure}}"

static bool is_main(const struct thread *thread)
{
    return thread->tid == thread->pid;
}

/* A process is called what its main thread's record says, which follows an exec. */
static void name_processes(struct profile *profile)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = g_ptr_array_index(profile->threads, id);
        void *process = GUINT_TO_POINTER(thread->process);
        if (is_main(thread) || !g_hash_table_contains(names, process))
            g_hash_table_insert(names, process, (void *)thread->process_name);
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        struct thread *thread = g_ptr_array_index(profile->threads, id);
        thread->process_name = g_hash_table_lookup(names, GUINT_TO_POINTER(thread->process));
    }
    profile->process_count = g_hash_table_size(names);
}

/* The first stack comes before the thread's destructors, which would look like a routine too. */
static struct thread_start shown_start(const struct code *code, const struct thread *thread)
{
    struct thread_start first = stack_thread_start(code, thread->first_stack);
    return first.outermost ? first : stack_thread_start(code, thread->deepest_stack);
}

/* `by_creator` has the routine of the threads from each creation stack, or NULL if they differ. */
static void note_creator(GHashTable *by_creator, const struct thread *thread,
                         const struct function *routine)
{
    if (!routine || thread->creation_stack < STACK_FIRST_ID)
        return;
    void *creator = GUINT_TO_POINTER(thread->creation_stack);
    void *other = NULL;
    bool differs =
        g_hash_table_lookup_extended(by_creator, creator, NULL, &other) && other != routine;
    g_hash_table_insert(by_creator, creator, differs ? NULL : (void *)routine);
}

/* Gives threads the routine of the others that were created from the same stack, unless those
 * differ. With `of_closures`, a closure's goes to every thread: one that was first seen after the
 * closure's tail call shows a wrong routine. Without, any goes to the threads that showed none. */
static void share_routines(const struct profile *profile, struct thread_start *starts,
                           bool of_closures)
{
    g_autoptr(GHashTable) by_creator = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        if (starts[id].is_closure || !of_closures)
            note_creator(by_creator, g_ptr_array_index(profile->threads, id), starts[id].routine);
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = g_ptr_array_index(profile->threads, id);
        const struct function *shared =
            g_hash_table_lookup(by_creator, GUINT_TO_POINTER(thread->creation_stack));
        if (shared && !is_main(thread))
            starts[id].routine = shared;
    }
}

/* One for each thread id. */
static struct thread_start *find_starts(const struct profile *profile)
{
    struct thread_start *starts = g_new0(struct thread_start, profile->threads->len);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = g_ptr_array_index(profile->threads, id);
        if (!is_main(thread))
            starts[id] = shown_start(&profile->code, thread);
    }
    share_routines(profile, starts, true);
    share_routines(profile, starts, false);
    return starts;
}

/* Rust's starters do not name their closures. Then the function that all the threads were seen in
 * says more than no name. */
static const char *name_routine(struct code *code, const struct pool *pool,
                                const struct function *outermost)
{
    g_autofree char *closure = NULL;
    if (!origin_starts_closure(pool->routine->name, &closure))
        return pool->routine->plain;
    if (closure) {
        g_autofree char *plain = name_plain(closure);
        return code_intern(code, plain);
    }
    if (!outermost)
        return pool->routine_name;
    bool agrees = !pool->routine_name || pool->routine_name == outermost->plain;
    return agrees ? outermost->plain : UNNAMED_CLOSURE;
}

/* Puts `mark` in the place of each run of digits. */
static const char *replace_digits(struct code *code, const char *name, const char *mark)
{
    g_autoptr(GString) result = g_string_new(NULL);
    for (const char *next = name; *next; next++) {
        if (!g_ascii_isdigit(*next))
            g_string_append_c(result, *next);
        else if (!g_ascii_isdigit(next[1]))
            g_string_append(result, mark);
    }
    return code_intern(code, result->str);
}

static void label_pool(struct code *code, struct pool *pool, const struct thread *thread,
                       const struct thread_start *start)
{
    if (pool->name != thread->name)
        pool->name = pool->name ? replace_digits(code, thread->name, "#") : thread->name;
    if (pool->routine)
        pool->routine_name = name_routine(code, pool, start->outermost);
    const char *routine = is_main(thread) ? "main" : pool->routine_name;
    if (!routine && pool->routine)
        routine = UNNAMED_CLOSURE;
    pool->label = routine ? code_intern_printf(code, "%s/%s", pool->name, routine) : pool->name;
}

void pools_assign(struct profile *profile)
{
    name_processes(profile);
    g_autofree struct thread_start *starts = find_starts(profile);
    struct pair_map pool_ids = {0};
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        struct thread *thread = g_ptr_array_index(profile->threads, id);
        const char *stem = replace_digits(&profile->code, thread->name, "");
        const struct function *routine = starts[id].routine;
        uint32_t routine_key = routine ? routine->id + 2 : is_main(thread);
        uint64_t key = (uint64_t)thread->process << 32 | routine_key;
        uint64_t pool_id = pair_map_get(&pool_ids, key, (uintptr_t)stem);
        if (!pool_id) {
            pool_id = profile->pools->len + 1;
            struct pool pool = {.id = (uint32_t)pool_id, .stem = stem, .routine = routine};
            g_ptr_array_add(profile->pools, g_memdup2(&pool, sizeof pool));
            pair_map_set(&pool_ids, key, (uintptr_t)stem, pool_id);
        }
        struct pool *pool = g_ptr_array_index(profile->pools, pool_id - 1);
        label_pool(&profile->code, pool, thread, &starts[id]);
        thread->pool = pool;
    }
    pair_map_deinit(&pool_ids);
}
