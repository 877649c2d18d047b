#include "runtimes/sync.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* In each table the first row that fits decides. Patterns are globs, less leading underscores. */
static const struct {
    const char *pattern;
    struct sync_function function;
} functions[] = {
    /* glibc and musl */
    {"pthread_spin_lock", {SYNC_SPIN_LOCK, WAIT_MUTEX}},
    {"pthread_spin_*lock", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"pthread_mutex_*lock*", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"mtx_*lock", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"pthread_rwlock_*lock*", {SYNC_PRIMITIVE, WAIT_RWLOCK}},
    {"pthread_cond_*wait*", {SYNC_PRIMITIVE, WAIT_CONDVAR}},
    {"pthread_cond_signal", {SYNC_PRIMITIVE, WAIT_CONDVAR}},
    {"pthread_cond_broadcast", {SYNC_PRIMITIVE, WAIT_CONDVAR}},
    {"cnd_*", {SYNC_PRIMITIVE, WAIT_CONDVAR}},
    {"pthread_barrier_wait", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"sem_*wait", {SYNC_PRIMITIVE, WAIT_SEMAPHORE}},
    {"sem_post", {SYNC_PRIMITIVE, WAIT_SEMAPHORE}},
    {"new_sem_*", {SYNC_PRIMITIVE, WAIT_SEMAPHORE}},
    {"pthread_once*", {SYNC_HIDER, WAIT_ONCE}},
    {"call_once", {SYNC_HIDER, WAIT_ONCE}},
    {"pthread_*join*", {SYNC_PRIMITIVE, WAIT_JOIN}},
    {"thrd_join", {SYNC_PRIMITIVE, WAIT_JOIN}},
    {"lll_lock_w*", {SYNC_PRIMITIVE, WAIT_OTHER}},
    {"sched_yield", {SYNC_YIELD, WAIT_OTHER}},
    {"thrd_yield", {SYNC_YIELD, WAIT_OTHER}},

    /* Allocators */
    {"[mc]alloc*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"realloc*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"free", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"cfree", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"*memalign", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"aligned_alloc", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"int_*alloc", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"int_free*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"arena_get*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"je_malloc*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"operator new*", {SYNC_HIDER, WAIT_ALLOCATOR}},
    {"operator delete*", {SYNC_HIDER, WAIT_ALLOCATOR}},

    /* The loader, which exceptions also pass through */
    {"dl*", {SYNC_HIDER, WAIT_LOADER}},
    {"tls_get_addr*", {SYNC_HIDER, WAIT_LOADER}},

    /* Streams */
    {"IO_*", {SYNC_HIDER, WAIT_STDIO}},
    {"*printf*", {SYNC_HIDER, WAIT_STDIO}},
    {"*scanf*", {SYNC_HIDER, WAIT_STDIO}},
    {"fput?", {SYNC_HIDER, WAIT_STDIO}},
    {"fget?", {SYNC_HIDER, WAIT_STDIO}},
    {"put?", {SYNC_HIDER, WAIT_STDIO}},
    {"getc", {SYNC_HIDER, WAIT_STDIO}},
    {"putchar", {SYNC_HIDER, WAIT_STDIO}},
    {"getchar", {SYNC_HIDER, WAIT_STDIO}},
    {"getline", {SYNC_HIDER, WAIT_STDIO}},
    {"getdelim", {SYNC_HIDER, WAIT_STDIO}},
    {"fread*", {SYNC_HIDER, WAIT_STDIO}},
    {"fwrite", {SYNC_HIDER, WAIT_STDIO}},
    {"fflush", {SYNC_HIDER, WAIT_STDIO}},
    {"flockfile", {SYNC_HIDER, WAIT_STDIO}},
    {"funlockfile", {SYNC_HIDER, WAIT_STDIO}},
    {"fseek*", {SYNC_HIDER, WAIT_STDIO}},
    {"fopen*", {SYNC_HIDER, WAIT_STDIO}},
    {"fclose", {SYNC_HIDER, WAIT_STDIO}},
    {"*std::io::stdio::*", {SYNC_HIDER, WAIT_STDIO}},

    /* C++ */
    {"cxa_guard_*", {SYNC_HIDER, WAIT_ONCE}},
    {"std::*condition_variable*::*", {SYNC_PRIMITIVE, WAIT_CONDVAR}},
    {"std::*thread::join*", {SYNC_PRIMITIVE, WAIT_JOIN}},
    {"std::*barrier*::*wait*", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"std::*latch::*wait*", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"std::*_semaphore*::*acquire*", {SYNC_PRIMITIVE, WAIT_SEMAPHORE}},

    /* Rust */
    {"*std::sys::*::Mutex*", {SYNC_PRIMITIVE, WAIT_MUTEX, true}},
    {"*std::sys::*::RwLock*", {SYNC_PRIMITIVE, WAIT_RWLOCK, true}},
    {"*std::sys::*::Condvar*", {SYNC_PRIMITIVE, WAIT_CONDVAR, true}},
    {"*std::sys::*::Once*", {SYNC_HIDER, WAIT_ONCE}},
    {"*std::sync::once::Once*", {SYNC_HIDER, WAIT_ONCE}},
    {"*std::sync::barrier::Barrier*", {SYNC_PRIMITIVE, WAIT_BARRIER, true}},
    {"*std::sync::mpmc::utils::Backoff*", {SYNC_YIELD, WAIT_OTHER}},

    /* OpenMP */
    {"GOMP_critical_*", {SYNC_CRITICAL, WAIT_MUTEX}},
    {"GOMP_atomic_*", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"gomp_mutex_*", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"omp_*set_*lock", {SYNC_PRIMITIVE, WAIT_MUTEX}},
    {"kmpc_*critical*", {SYNC_CRITICAL, WAIT_MUTEX}},
    {"GOMP_barrier*", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"GOMP_loop_end", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"gomp_*barrier_wait*", {SYNC_PRIMITIVE, WAIT_BARRIER}},
    {"kmpc_barrier", {SYNC_PRIMITIVE, WAIT_BARRIER}},
};

/* In any letter case. */
static const char *const wrappers[] = {
    "*mutex::*lock",  "*lock::*lock",     "*mutex*::~*",        "*mutexlock::mutexlock",
    "*guard::*guard", "*condvar*::*wait", "*condvar*::signal*", "*mutex_lock",
    "*mutex_unlock",  "*cond_wait",
};

struct kind_rule {
    const char *pattern;
    enum wait_kind kind;
    const char *detail;
};

static const struct kind_rule types[] = {
    {"pthread_mutex_t", WAIT_MUTEX},     {"pthread_spinlock_t", WAIT_MUTEX},
    {"pthread_rwlock_t", WAIT_RWLOCK},   {"pthread_cond_t", WAIT_CONDVAR},
    {"pthread_barrier_t", WAIT_BARRIER}, {"pthread_once_t", WAIT_ONCE},
    {"sem_t", WAIT_SEMAPHORE},           {NULL},
};

static const struct kind_rule symbols[] = {
    {"main_arena", WAIT_ALLOCATOR, "the main arena"},
    {"rtld_global", WAIT_LOADER},
    {"rtld_local", WAIT_LOADER},
    {"IO_stdfile_0_lock", WAIT_STDIO, "stdin"},
    {"IO_stdfile_1_lock", WAIT_STDIO, "stdout"},
    {"IO_stdfile_2_lock", WAIT_STDIO, "stderr"},
    {"IO_2_1_stdin_", WAIT_STDIO, "stdin"},
    {"IO_2_1_stdout_", WAIT_STDIO, "stdout"},
    {"IO_2_1_stderr_", WAIT_STDIO, "stderr"},
    {NULL},
};

static bool fits(const char *pattern, const char *name)
{
    return fnmatch(pattern, name + strspn(name, "_"), 0) == 0;
}

static const struct kind_rule *find_rule(const struct kind_rule *rule, const char *name)
{
    while (rule->pattern && !fits(rule->pattern, name))
        rule++;
    return rule;
}

struct sync_function sync_describe(const char *name)
{
    name += strspn(name, "_");
    if (g_str_has_prefix(name, "libc_"))
        name += strlen("libc_");
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (fits(functions[i].pattern, name))
            return functions[i].function;
    }
    return (struct sync_function){SYNC_NONE, WAIT_OTHER};
}

bool sync_is_wrapper(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        if (fnmatch(wrappers[i], name, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

enum runtime_habit sync_runtime_habit(const char *module)
{
    bool spins = fits("libomp*", module) || fits("libiomp*", module) || fits("libtbb*", module);
    return spins ? RUNTIME_SPINS : RUNTIME_SCHEDULES;
}

enum wait_kind sync_kind_of_type(const char *type)
{
    return find_rule(types, type)->kind;
}

enum wait_kind sync_kind_of_symbol(const char *symbol, const char **detail)
{
    const struct kind_rule *rule = find_rule(symbols, symbol);
    *detail = rule->detail;
    return rule->kind;
}
