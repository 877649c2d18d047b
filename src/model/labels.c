#include "model/labels.h"

#include <inttypes.h>

#define GUARD_PREFIX "guard variable for "
/* The C++ library keeps the words of barriers and atomics in a table of its own. */
#define LIBRARY_PREFIX "std::__"

enum {
    /* Up to here, an offset from a symbol is inside the object that the symbol is. */
    CONDVAR_WORD_OFFSET = 44,
    OTHER_WORD_OFFSET = 12,
};

const char *label_activity(const struct profile *profile, const struct wait *wait)
{
    const char *call = profile_call(profile, wait->call)->name;
    if (wait->flags & EVENT_STOPPED)
        return "stopped";
    if (wait->sample)
        return wait_kind_infos[wait->kind].noun;
    if (wait->kind == WAIT_PAGE_FAULT)
        return "page fault";
    if (*call)
        return call;
    return wait->reason ? wait->reason : "unknown";
}

static const char *noun_of(const struct object *object)
{
    if (object->is_critical_section)
        return "critical section";
    if (object->is_spin_lock && !object->wait_count)
        return "spin lock";
    return object->kind == WAIT_OTHER ? "flag" : wait_kind_infos[object->kind].noun;
}

const struct module *label_library(const struct wait *wait)
{
    const struct function *function = wait->lock_site ? wait->lock_site->function : NULL;
    if (!function || function->has_symbol)
        return NULL;
    enum origin origin = function->module->origin;
    return origin == ORIGIN_SYSTEM || origin == ORIGIN_RUNTIME ? function->module : NULL;
}

static char *at_site(const char *what, const struct wait *wait)
{
    if (!wait->lock_site)
        return g_strdup(what);
    const struct module *library = label_library(wait);
    return g_strdup_printf("%s in %s", what,
                           library ? library->name : wait->lock_site->function->plain);
}

static bool has_variable(const struct object *object)
{
    const struct data_name_record *name = object->data_name;
    return name && *name->name && !g_str_has_prefix(name->name, LIBRARY_PREFIX);
}

/* NULL when the program has no name for it. */
static char *variable_of(const struct object *object)
{
    const struct data_name_record *name = object->data_name;
    if (!has_variable(object))
        return NULL;
    if (g_str_has_prefix(name->name, GUARD_PREFIX))
        return g_strdup(name->name + strlen(GUARD_PREFIX));
    uint64_t inside = object->kind == WAIT_CONDVAR ? CONDVAR_WORD_OFFSET
                      : object->kind == WAIT_RWLOCK || object->kind == WAIT_BARRIER
                          ? OTHER_WORD_OFFSET
                          : 0;
    if (name->source == NAME_SYMBOL && name->offset > inside)
        return g_strdup_printf("%s+0x%" PRIx64, name->name, name->offset);
    return g_strdup(name->name);
}

static bool is_hidden(const struct object *object)
{
    return object->kind == WAIT_ALLOCATOR || object->kind == WAIT_STDIO ||
           object->kind == WAIT_LOADER;
}

static char *name_word(const struct object *object, char **phrase)
{
    const char *noun = noun_of(object);
    if (is_hidden(object))
        return object->detail ? g_strdup_printf("%s on %s", noun, object->detail) : g_strdup(noun);
    char *variable = variable_of(object);
    if (variable) {
        *phrase = g_strdup_printf("%s `%s`", noun, variable);
        return variable;
    }
    char *name = at_site(noun, object->example);
    *phrase = g_strconcat("the ", name, NULL);
    return name;
}

static char *name_pipe(const struct profile *profile, const struct object *object)
{
    const struct wait *wait = object->usual_wake;
    if (!wait || !wait_seen_waker(wait, wait->waker))
        return g_strdup_printf("pipe at fd %d",
                               (int)profile_call(profile, object->example->call)->argument);
    const char *own = profile_usage(profile, wait->usage)->thread->process_name;
    const char *other = profile_thread(profile, wait->waker)->process_name;
    bool reads = !linux_call_sends(profile_call(profile, wait->call)->name);
    return g_strdup_printf("pipe from %s to %s", reads ? other : own, reads ? own : other);
}

static char *name_file(const struct profile *profile, const struct object *object, char **phrase)
{
    const struct call *call = profile_call(profile, object->example->call);
    if (!*call->file_name)
        return g_strdup_printf("fd %d", (int)call->argument);
    if (object->kind == WAIT_PIPE && *call->file_name != '/')
        return name_pipe(profile, object);
    if (object->kind == WAIT_KERNEL_LOCK)
        return g_strdup_printf("the kernel's lock on %s", call->file_name);
    if (object->kind == WAIT_FILE_LOCK)
        *phrase = g_strdup_printf("the lock on %s", call->file_name);
    return call->file_type ? g_strdup(call->file_name)
                           : g_strdup_printf("%s at fd %d", call->file_name, (int)call->argument);
}

/* `*phrase` is set where the name alone would not read well in a sentence. */
static char *name_object(const struct profile *profile, const struct object *object, char **phrase)
{
    const struct wait *wait = object->example;
    const struct thread *awaited = wait_awaited_thread(profile, wait);
    if (object->kind == WAIT_KERNEL_LOCK && wait->kernel_lock == KERNEL_LOCK_MEMORY_MAP)
        return g_strdup("the kernel's mmap lock");
    if (object->kind == WAIT_JOIN && awaited)
        return g_strdup_printf("thread %s", awaited->pool->label);
    if (object->address || (wait->sample && object->kind != WAIT_KERNEL_LOCK))
        return name_word(object, phrase);
    if (wait_is_on_file(profile, wait))
        return name_file(profile, object, phrase);
    return at_site(
        object->kind == WAIT_KERNEL_LOCK ? noun_of(object) : label_activity(profile, wait), wait);
}

char *label_without_indexes(const char *name)
{
    GString *text = g_string_new(NULL);
    for (const char *next = name; *next; next++) {
        g_string_append_c(text, *next);
        if (*next == '[')
            next += strspn(next + 1, "0123456789");
    }
    return g_string_free(text, false);
}

static void describe(struct profile *profile, struct object *object)
{
    struct code *code = &profile->code;
    g_autofree char *phrase = NULL;
    g_autofree char *name = name_object(profile, object, &phrase);
    object->name = code_intern(code, name);
    object->phrase = code_intern(code, phrase ?: name);
    g_autofree char *family =
        wait_is_on_file(profile, object->example)
            ? at_site(label_activity(profile, object->example), object->example)
            : label_without_indexes(object->kind == WAIT_ALLOCATOR ? noun_of(object) : name);
    object->family = code_intern(code, family);
}

/* Tells it from others of its name: by its address or inode, then its process, then its id. */
static const char *distinguish(struct profile *profile, const struct object *object, int level)
{
    const struct wait *wait = object->example;
    uint32_t pid = profile_usage(profile, wait->usage)->thread->pid;
    struct code *code = &profile->code;
    bool is_global = has_variable(object) && object->data_name->source >= NAME_SYMBOL;
    if (level == 1 && object->address && (!is_global || is_hidden(object)))
        return code_intern_printf(code, "%s (0x%" PRIx64 ")", object->name, object->address);
    if (level == 1 && wait_is_on_file(profile, wait) &&
        profile_call(profile, wait->call)->file_type)
        return code_intern_printf(code, "%s (inode %" PRIu64 ")", object->name,
                                  profile_call(profile, wait->call)->file_number);
    if (level == 1)
        return object->label;
    if (level == 2)
        return code_intern_printf(code, "%s (pid %u)", object->label, pid);
    return code_intern_printf(code, "%s #%u", object->label, object->id);
}

void labels_assign(struct profile *profile)
{
    for (uint32_t id = 1; id <= profile->objects->len; id++) {
        struct object *object = profile_object(profile, id);
        describe(profile, object);
        bool has_only_address = object->address && !has_variable(object) && !is_hidden(object);
        object->label = has_only_address ? distinguish(profile, object, 1) : object->name;
    }
    for (int level = 1; level <= 3; level++) {
        struct pair_map counts = {0};
        for (uint32_t id = 1; id <= profile->objects->len; id++) {
            const struct object *object = profile_object(profile, id);
            uintptr_t label = (uintptr_t)object->label;
            pair_map_set(&counts, label, object->kind,
                         pair_map_get(&counts, label, object->kind) + 1);
        }
        for (uint32_t id = 1; id <= profile->objects->len; id++) {
            struct object *object = profile_object(profile, id);
            if (pair_map_get(&counts, (uintptr_t)object->label, object->kind) > 1)
                object->label = distinguish(profile, object, level);
        }
        pair_map_deinit(&counts);
    }
}
