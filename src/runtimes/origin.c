#include "runtimes/origin.h"

#include <glib.h>
#include <string.h>

/* Each table ends in NULL. An entry that ends in '*' is a prefix. */

static const char *const allocator_modules[] = {
    "libc.so*",        "libc-2.*",     "ld-musl*",     "libasan.so*",         "libtsan.so*",
    "libjemalloc.so*", "libtcmalloc*", "libmimalloc*", "libtbbmalloc_proxy*", NULL,
};

/* Besides those. */
static const char *const system_modules[] = {
    "libpthread.so*",
    "libpthread-2.*",
    "libm.so*",
    "libdl.so*",
    "librt.so*",
    "weft-sampler-*",
    "ld-linux*",
    "ld-2.*",
    "libstdc++.so*",
    "libc++.so*",
    "libc++abi.so*",
    "libgcc_s.so*",
    "libstd-*",
    "libtbbmalloc*",
    "[vdso]",
    "[uprobes]",
    NULL,
};

static const char *const runtime_modules[] = {
    "libgomp*", "libomp.so*", "libiomp5.so*", "libtbb.so*", NULL,
};

/* The same runtimes, linked statically or inlined. */
static const char *const runtime_functions[] = {
    "GOMP_*", "gomp_*", "__kmp*", "tbb::detail::r1::*", NULL,
};

static const char *const system_files[] = {
    "/usr/include/*", "/usr/lib/gcc/*", "/usr/lib/llvm*",   "/usr/lib/clang/*",
    "/rustc/*",       "/rust/deps/*",   "/usr/src/rustc-*", NULL,
};

/* Wherever a toolchain is installed, these are part of its paths. */
static const char *const system_folders[] = {"/include/c++/", "/lib/rustlib/src/", NULL};

static const char *const system_namespaces[] = {
    "std::*", "<std::*", "__gnu_cxx::*", "__cxxabiv1::*", "__gthread_*", "_start", NULL,
};

/* What a static link brings in: code that starts threads, and code in which they wait. A program
 * may use such a name itself, so these count only for a function without debug information. */
static const char *const system_functions[] = {
    "__*",
    "_IO_*",
    "_dl_*",
    "_int_*",
    "_Unwind_*",
    "_exit",
    "core::*",
    "<core::*",
    "alloc::*",
    "<alloc::*",
    "hashbrown::*",
    "<hashbrown::*",
    "clone",
    "clone3",
    "start_thread",
    "thread_start",
    "execute_native_thread_routine",
    "pthread_barrier_*",
    "pthread_clockjoin_np",
    "pthread_cond_*",
    "pthread_create",
    "pthread_join",
    "pthread_mutex_*",
    "pthread_once*",
    "pthread_rwlock_*",
    "pthread_spin_*",
    "pthread_timedjoin_np",
    "sem_clockwait",
    "sem_post",
    "sem_timedwait",
    "sem_wait",
    "do_futex_wait*",
    "futex_wait",
    "cnd_wait",
    "mtx_lock",
    "thrd_join",
    "thrd_sleep",
    "syscall",
    "sched_yield",
    "sleep",
    "usleep",
    "nanosleep",
    "clock_nanosleep",
    "pause",
    "sigwait",
    "sigtimedwait",
    "sigsuspend",
    "poll",
    "ppoll",
    "select",
    "pselect",
    "epoll_wait",
    "epoll_pwait",
    "read",
    "readv",
    "pread",
    "pread64",
    "write",
    "writev",
    "pwrite",
    "pwrite64",
    "open",
    "open64",
    "close",
    "fsync",
    "fdatasync",
    "flock",
    "fcntl",
    "fcntl64",
    "accept",
    "accept4",
    "connect",
    "recv",
    "recvfrom",
    "recvmsg",
    "send",
    "sendto",
    "sendmsg",
    "wait",
    "wait4",
    "waitpid",
    "waitid",
    "fork",
    "vfork",
    "mmap",
    "mmap64",
    "munmap",
    "mprotect",
    "madvise",
    "dl_iterate_phdr",
    "arena_get2",
    "cfree",
    "fputc",
    "putc",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "sysmalloc",
    "fread",
    "fwrite",
    "fgets",
    "fputs",
    "fflush",
    "puts",
    "printf",
    "fprintf",
    "new_do_write",
    NULL,
};

/* libstdc++'s for std::thread, std::jthread and std::async, then libc++'s. */
static const char *const cpp_thread_starters[] = {
    "std::thread::_State_impl<*",
    "std::__future_base::_Async_state_impl<*",
    "std::__1::__thread_proxy<*",
    NULL,
};

static bool is_listed(const char *const *table, const char *name)
{
    for (; *table; table++) {
        if (**table != *name)
            continue;
        size_t length = strcspn(*table, "*");
        bool is_prefix = (*table)[length] == '*';
        if (strncmp(*table, name, length) == 0 && (is_prefix || name[length] == '\0'))
            return true;
    }
    return false;
}

static bool is_system_file(const char *file)
{
    for (const char *const *folder = system_folders; *folder; folder++) {
        if (strstr(file, *folder))
            return true;
    }
    return is_listed(system_files, file);
}

bool origin_has_allocator(const char *module)
{
    return is_listed(allocator_modules, module);
}

enum origin origin_of_module(const char *module)
{
    if (origin_has_allocator(module) || is_listed(system_modules, module))
        return ORIGIN_SYSTEM;
    return is_listed(runtime_modules, module) ? ORIGIN_RUNTIME : ORIGIN_USER;
}

enum origin origin_of_function(const char *name, const char *file)
{
    if (is_listed(runtime_functions, name))
        return ORIGIN_RUNTIME;
    if (is_listed(system_namespaces, name) || g_str_has_suffix(name, "@plt"))
        return ORIGIN_SYSTEM;
    bool is_system = *file ? is_system_file(file) : is_listed(system_functions, name);
    return is_system ? ORIGIN_SYSTEM : ORIGIN_USER;
}

/* The length of the template argument that begins at `text`. */
static size_t argument_length(const char *text)
{
    size_t length = 0;
    for (size_t depth = 0; text[length] && (depth || !strchr(",>", text[length])); length++) {
        if (strchr("<({", text[length]))
            depth++;
        else if (depth && strchr(">)}", text[length]))
            depth--;
    }
    return length;
}

/* A C++ starter keeps what it calls first in a tuple; libc++ puts a pointer of its own before. */
static char *find_callable_type(const char *starter)
{
    const char *type = strstr(starter, "::tuple<");
    if (!type)
        return NULL;
    type += strlen("::tuple<");
    if (g_str_has_prefix(type, "std::__1::unique_ptr<")) {
        type += argument_length(type);
        type += strspn(type, ", ");
    }
    return g_strchomp(g_strndup(type, argument_length(type)));
}

/* Pointers, as in "void (*)(int)", and wrappers such as std::function can hold any routine. */
static bool is_closure_type(const char *type)
{
    if (g_str_has_prefix(type, "std::") && !g_str_has_suffix(type, "}"))
        return false;
    return g_str_has_suffix(type, "}") || g_str_has_suffix(type, ">") || !strstr(type, "*)");
}

bool origin_starts_closure(const char *name, char **closure)
{
    if (g_str_has_prefix(name, "std::") && strstr(name, "::__rust_begin_short_backtrace"))
        return true;
    g_autofree char *type = is_listed(cpp_thread_starters, name) ? find_callable_type(name) : NULL;
    if (!type || !*type || !is_closure_type(type))
        return false;
    *closure = g_steal_pointer(&type);
    return true;
}
