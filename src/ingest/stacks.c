#include "ingest/stacks.h"

#include "base/units.h"

/* Reading a process's mappings takes about a millisecond, and a walk that is lost would ask for it
 * on every event. */
#define REREAD_INTERVAL_NS (50 * NS_PER_MS)

struct walk_context {
    struct ingest *ingest;
    struct process *process;
    const struct rule_listener *listener;
};

enum stack_root stacks_root_of(enum walk_end end, enum unwind_stop stop)
{
    static const enum stack_root root_of_stop[] = {
        [UNWIND_ENTRY] = STACK_WHOLE,
        [UNWIND_NO_INFORMATION] = STACK_NO_UNWIND_INFO,
        [UNWIND_BAD_INFORMATION] = STACK_BAD_UNWIND_INFO,
        [UNWIND_NO_FILE] = STACK_UNKNOWN_CODE,
        [UNWIND_NEEDS_REGISTERS] = STACK_BAD_UNWIND_INFO,
    };
    static const enum stack_root root_of_end[] = {
        [WALK_TOO_DEEP] = STACK_TOO_DEEP,
        [WALK_PAST_COPY] = STACK_UNREADABLE,
        [WALK_LOST] = STACK_BAD_UNWIND_INFO,
        [WALK_LACKS_REGISTER] = STACK_FEW_REGISTERS,
    };
    return end == WALK_STOPPED ? root_of_stop[stop] : root_of_end[end];
}

static struct mapping *find_mapping(struct ingest *ingest, struct process *process,
                                    uint64_t address)
{
    struct mapping *mapping = address_space_find(&process->space, address);
    if (!mapping && process->reports_missing &&
        ingest->now_ns > process->mappings_read_ns + REREAD_INTERVAL_NS) {
        process->mappings_read_ns = ingest->now_ns;
        tasks_read_mappings(process);
        mapping = address_space_find(&process->space, address);
    }
    if (mapping)
        mapping->used_in_layout = process->layout;
    return mapping;
}

static bool find_code(void *pointer, uint64_t runtime_address, struct code_place *place)
{
    const struct walk_context *context = pointer;
    const struct mapping *mapping =
        find_mapping(context->ingest, context->process, runtime_address);
    if (!mapping)
        return false;
    *place = (struct code_place){
        .binary = mapping->module->binary,
        .address = mapping_module_address(mapping, runtime_address),
        .file_missing = mapping->module->kind != MODULE_ANONYMOUS && mapping->module->fd < 0,
    };
    return true;
}

static void on_rule(void *pointer, uint64_t runtime_address, struct unwind_rule rule)
{
    const struct walk_context *context = pointer;
    const struct rule_listener *listener = context->listener;
    listener->on_rule(listener->context, context->process->layout, runtime_address, rule);
}

void stacks_unwind(struct ingest *ingest, struct process *process, const struct stack_copy *copy,
                   const struct rule_listener *listener, struct walk *walk)
{
    struct walk_context context = {ingest, process, listener};
    unwind(&(struct unwinder){find_code, listener ? on_rule : NULL, &context}, copy, walk);
    /* Code that no mapping holds still ran. */
    if (walk->count == 0) {
        walk->addresses[walk->count++] = copy->registers.values[REGISTER_INSTRUCTION_POINTER];
        walk->end = WALK_STOPPED;
        walk->stop = UNWIND_NO_FILE;
    }
}

void stacks_visit_frames(struct ingest *ingest, struct process *process,
                         const struct stack_copy *copy, const struct frame_visitor *visitor)
{
    struct walk_context context = {ingest, process};
    unwind_registers(&(struct unwinder){find_code, NULL, &context}, copy, visitor);
}

/* The code in which a walk failed can show why it did. */
static enum stack_root explain_root(enum stack_root root, const struct mapping *outermost,
                                    uint64_t runtime_address)
{
    if (!outermost || (root != STACK_UNREADABLE && root != STACK_BAD_UNWIND_INFO))
        return root;
    /* Generated code is walked by its frame pointer, so it has none. */
    const struct binary *binary = outermost->module->binary;
    if (!binary)
        return STACK_NO_UNWIND_INFO;
    /* The rule there is for the thread that made this one. */
    uint64_t address = mapping_module_address(outermost, runtime_address);
    return binary_is_after_clone(binary, address) ? STACK_WHOLE : root;
}

uint32_t stacks_add_to(struct dictionary *dictionary, struct ingest *ingest,
                       struct process *process, const uint64_t *addresses, size_t count,
                       enum stack_root root)
{
    uint32_t stack = root;
    for (size_t i = count; i-- > 0;) {
        const struct mapping *mapping = find_mapping(ingest, process, addresses[i]);
        if (i == count - 1)
            stack = explain_root(root, mapping, addresses[i]);
        struct module *module = mapping ? mapping->module : ingest->modules.unknown;
        /* An address outside all code may be any word of the stack, so it is not kept. */
        uint64_t address = mapping ? mapping_module_address(mapping, addresses[i]) : 0;
        stack = dictionary_add_frame(dictionary, stack, module, address);
    }
    return stack;
}

uint32_t stacks_add(struct ingest *ingest, struct process *process, const uint64_t *addresses,
                    size_t count, enum stack_root root)
{
    return stacks_add_to(&ingest->dictionary, ingest, process, addresses, count, root);
}

uint32_t stacks_add_kernel(struct ingest *ingest, const uint64_t *addresses, size_t count)
{
    uint32_t stack = count > 0 ? STACK_WHOLE : STACK_NONE;
    for (size_t i = count; i-- > 0;)
        stack = dictionary_add_frame(&ingest->dictionary, stack, ingest->modules.kernel,
                                     unwind_code_address(addresses[i], i == 0));
    return stack;
}
