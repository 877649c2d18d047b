#include "model/objects.h"

#include <inttypes.h>

#include "model/stacks.h"

struct namer {
    struct profile *profile;
    GPtrArray *kernel_functions;
    struct pair_map examples; /* the first wait, plus one, with given stacks, call and flags */
    struct pair_map objects;
};

static void classify(struct namer *namer, struct wait *wait)
{
    const struct code *code = &namer->profile->code;
    g_ptr_array_set_size(namer->kernel_functions, 0);
    for (uint32_t id = wait->kernel_stack; id >= STACK_FIRST_ID;
         id = code_stack(code, id)->caller) {
        const struct location *location = code_location(code, code_stack(code, id)->location);
        const struct function *function = code_frame(code, location->first_frame)->function;
        if (!function->has_symbol || (!wait->reason && linux_is_plumbing(function->name)))
            continue;
        g_ptr_array_add(namer->kernel_functions, (void *)function->name);
        if (!wait->reason) {
            wait->reason = function->name;
            wait->reason_stack = id;
        }
    }
    const struct call *call = profile_call(namer->profile, wait->call);
    wait->kind = linux_wait_kind(call->name, call->file_type,
                                 (const char *const *)namer->kernel_functions->pdata,
                                 namer->kernel_functions->len);
    if (wait->flags & EVENT_STOPPED)
        wait->kind = WAIT_OTHER;
    wait->site = stack_user_frame(code, wait->stack);
}

/* A wait for a page, or a stop by a signal, has nothing to do with the call that it interrupts. */
static enum call_target target_of(const struct profile *profile, const struct wait *wait)
{
    if (wait->kind == WAIT_PAGE_FAULT || (wait->flags & EVENT_STOPPED))
        return TARGET_NONE;
    return profile_call(profile, wait->call)->target;
}

static const char *activity_of(const struct profile *profile, const struct wait *wait)
{
    const char *call = profile_call(profile, wait->call)->name;
    if (wait->flags & EVENT_STOPPED)
        return "stopped";
    if (wait->kind == WAIT_PAGE_FAULT)
        return "page fault";
    if (*call)
        return call;
    return wait->reason ? wait->reason : "unknown";
}

static struct object describe(struct profile *profile, const struct wait *wait)
{
    struct code *code = &profile->code;
    enum call_target target = target_of(profile, wait);
    if (target == TARGET_NONE) {
        const char *activity = activity_of(profile, wait);
        const char *label =
            wait->site ? code_intern_printf(code, "%s in %s", activity, wait->site->function->plain)
                       : activity;
        return (struct object){.label = label, .name = activity, .brief = activity};
    }

    uint64_t argument = profile_call(profile, wait->call)->argument;
    g_autofree char *name = target == TARGET_FUTEX ? g_strdup_printf("0x%" PRIx64, argument)
                                                   : g_strdup_printf("fd %d", (int)argument);
    const struct thread *thread = profile_usage(profile, wait->usage)->thread;
    const char *whole = code_intern_printf(code, "%s (pid %u)", name, thread->pid);
    return (struct object){
        .label = target == TARGET_FUTEX ? code_intern_printf(code, "futex %s", whole) : whole,
        .name = code_intern(code, name),
        .brief = profile->process_count > 1 ? whole : code_intern(code, name),
    };
}

static const struct object *find_object(struct namer *namer, const struct wait *wait)
{
    struct profile *profile = namer->profile;
    enum call_target target = target_of(profile, wait);
    uint32_t owner = profile_usage(profile, wait->usage)->thread->process;
    uint64_t identity = profile_call(profile, wait->call)->argument;
    if (target == TARGET_NONE) {
        owner = wait->site ? wait->site->function->id + 1 : 0;
        identity = (uintptr_t)activity_of(profile, wait);
    }
    /* A descriptor's number is used again, but a pipe and a file are surely two objects. */
    uint64_t sort = (uint64_t)owner << 32 | target << 16 | wait->kind;
    uint64_t id = pair_map_get(&namer->objects, sort, identity);
    if (!id) {
        id = profile->objects->len + 1;
        struct object object = describe(profile, wait);
        object.id = (uint32_t)id;
        g_ptr_array_add(profile->objects, g_memdup2(&object, sizeof object));
        pair_map_set(&namer->objects, sort, identity, id);
    }
    return g_ptr_array_index(profile->objects, id - 1);
}

void objects_assign(struct profile *profile)
{
    g_autoptr(GPtrArray) kernel_functions = g_ptr_array_new();
    struct namer namer = {profile, kernel_functions};
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        struct wait *wait = profile_wait(profile, i);
        uint64_t stacks = (uint64_t)wait->stack << 32 | wait->kernel_stack;
        uint64_t call = (uint64_t)wait->flags << 32 | wait->call;
        uint64_t known = pair_map_get(&namer.examples, stacks, call);
        if (known) {
            const struct wait *example = profile_wait(profile, (uint32_t)known - 1);
            wait->kind = example->kind;
            wait->site = example->site;
            wait->reason = example->reason;
            wait->reason_stack = example->reason_stack;
        } else {
            classify(&namer, wait);
            pair_map_set(&namer.examples, stacks, call, i + 1);
        }
        wait->object = find_object(&namer, wait);
    }
    pair_map_deinit(&namer.examples);
    pair_map_deinit(&namer.objects);
}
