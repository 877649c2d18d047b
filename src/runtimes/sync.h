/* What the functions of libc, the standard libraries, allocators and parallel runtimes have to do
 * with synchronisation. */
#pragma once

#include "runtimes/wait_kind.h"

enum sync_role {
    SYNC_NONE,
    SYNC_PRIMITIVE, /* does nothing but synchronise */
    SYNC_SPIN_LOCK,
    SYNC_CRITICAL, /* takes a lock that is the same for every call from one place */
    SYNC_YIELD,
    SYNC_HIDER, /* does work of its own, under a lock that its caller never sees */
};

struct sync_function {
    enum sync_role role;
    enum wait_kind kind; /* of a wait inside it; WAIT_OTHER when it does not say */
    bool is_rusts;       /* so its words are not laid out as glibc's */
};

/* `name` is that of a function that is not the user's. */
struct sync_function sync_describe(const char *name);

/* Whether a function of the user's, by its plain name, only passes a lock or a wait on to libc. */
bool sync_is_wrapper(const char *name);

/* What a parallel runtime's own code is doing when a sample lands in it. */
enum runtime_habit {
    RUNTIME_SCHEDULES, /* unless the instructions are those of a polling loop */
    RUNTIME_SPINS, /* its waiting loop is too large to be recognised, and is nearly all it runs */
};
enum runtime_habit sync_runtime_habit(const char *module);

/* The kind of a type as debug information writes it, or WAIT_OTHER. */
enum wait_kind sync_kind_of_type(const char *type);
/* The kind of a lock in a system library's data, by its symbol, or WAIT_OTHER. `*detail` is set to
 * what it guards, if that is known. */
enum wait_kind sync_kind_of_symbol(const char *symbol, const char **detail);
