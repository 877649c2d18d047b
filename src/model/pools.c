#include "model/pools.h"

#include "model/stacks.h"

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
static const struct function *shown_routine(const struct code *code, const struct thread *thread)
{
    const struct function *routine = stack_start_routine(code, thread->first_stack);
    return routine ? routine : stack_start_routine(code, thread->deepest_stack);
}

/* One routine for each thread id. A thread that never showed its own takes that of the threads
 * created from the same stack, unless those differ. */
static const struct function **find_routines(const struct profile *profile)
{
    const struct function **routines = g_new0(const struct function *, profile->threads->len);
    g_autoptr(GHashTable) by_creator = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = g_ptr_array_index(profile->threads, id);
        routines[id] = is_main(thread) ? NULL : shown_routine(&profile->code, thread);
        if (!routines[id] || thread->creation_stack < STACK_FIRST_ID)
            continue;
        void *creator = GUINT_TO_POINTER(thread->creation_stack);
        void *other = NULL;
        bool differs = g_hash_table_lookup_extended(by_creator, creator, NULL, &other) &&
                       other != routines[id];
        g_hash_table_insert(by_creator, creator, differs ? NULL : (void *)routines[id]);
    }
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        const struct thread *thread = g_ptr_array_index(profile->threads, id);
        if (!routines[id] && !is_main(thread))
            routines[id] =
                g_hash_table_lookup(by_creator, GUINT_TO_POINTER(thread->creation_stack));
    }
    return routines;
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

static void label_pool(struct code *code, struct pool *pool, const struct thread *thread)
{
    if (pool->name == thread->name)
        return;
    pool->name = pool->name ? replace_digits(code, thread->name, "#") : thread->name;
    if (pool->routine)
        pool->label = code_intern_printf(code, "%s/%s", pool->name, pool->routine->plain);
    else if (is_main(thread))
        pool->label = code_intern_printf(code, "%s/main", pool->name);
    else
        pool->label = pool->name;
}

void pools_assign(struct profile *profile)
{
    name_processes(profile);
    g_autofree const struct function **routines = find_routines(profile);
    struct pair_map pool_ids = {0};
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        struct thread *thread = g_ptr_array_index(profile->threads, id);
        const char *stem = replace_digits(&profile->code, thread->name, "");
        uint32_t routine_key = routines[id] ? routines[id]->id + 2 : is_main(thread);
        uint64_t key = (uint64_t)thread->process << 32 | routine_key;
        uint64_t pool_id = pair_map_get(&pool_ids, key, (uintptr_t)stem);
        if (!pool_id) {
            pool_id = profile->pools->len + 1;
            struct pool pool = {.id = (uint32_t)pool_id, .stem = stem, .routine = routines[id]};
            g_ptr_array_add(profile->pools, g_memdup2(&pool, sizeof pool));
            pair_map_set(&pool_ids, key, (uintptr_t)stem, pool_id);
        }
        struct pool *pool = g_ptr_array_index(profile->pools, pool_id - 1);
        label_pool(&profile->code, pool, thread);
        thread->pool = pool;
    }
    pair_map_deinit(&pool_ids);
}
