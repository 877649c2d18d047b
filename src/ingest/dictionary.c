#include "ingest/dictionary.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include "ingest/segment_ids.h"
#include "ingest/system_calls.h"

enum {
    /* A polling loop at -O0 calls through this many frames of the C++ or Rust library. */
    POLLING_FRAME_LIMIT = 6
};

struct location {
    struct module *module;
    uint64_t address;
    bool sampled;
};

struct stack {
    uint32_t caller;
    uint32_t location;
    uint32_t polling; /* an index, plus one */
    bool sampled;
};

/* It has no padding, so that it can be hashed. */
struct call {
    uint64_t number;
    struct open_file file;
    uint64_t arguments[CALL_ARGUMENT_LIMIT];
};

static void segment_init(struct segment_dictionary *segment, uint32_t first_location,
                         uint32_t first_stack, uint32_t first_call)
{
    *segment = (struct segment_dictionary){
        .locations = g_array_new(false, false, sizeof(struct location)),
        .stacks = g_array_new(false, false, sizeof(struct stack)),
        .calls = g_array_new(false, false, sizeof(struct call)),
        .pollings = g_array_new(false, false, sizeof(struct polling)),
        .first_location = first_location,
        .first_stack = first_stack,
        .first_call = first_call,
    };
}

static void segment_forget_ids(struct segment_dictionary *segment)
{
    pair_map_deinit(&segment->location_ids);
    pair_map_deinit(&segment->stack_ids);
    pair_map_deinit(&segment->call_ids);
    pair_map_deinit(&segment->words);
    pair_map_deinit(&segment->inspections);
    pair_map_deinit(&segment->cold_stalls);
    pair_map_deinit(&segment->regions);
    pair_map_deinit(&segment->blocks);
}

static void segment_deinit(struct segment_dictionary *segment)
{
    segment_forget_ids(segment);
    pair_map_deinit(&segment->stacks_by_key);
    g_array_unref(segment->locations);
    g_array_unref(segment->stacks);
    for (guint i = 0; i < segment->calls->len; i++)
        g_clear_pointer(&g_array_index(segment->calls, struct call, i).file.name,
                        g_ref_string_release);
    g_array_unref(segment->calls);
    g_array_unref(segment->pollings);
}

static struct stack *stack_of(const struct segment_dictionary *segment, uint32_t id)
{
    return &g_array_index(segment->stacks, struct stack, id - segment->first_stack);
}

static struct location *location_of(const struct segment_dictionary *segment, uint32_t id)
{
    return &g_array_index(segment->locations, struct location, id - segment->first_location);
}

static const struct call *call_of(const struct segment_dictionary *segment, uint32_t id)
{
    return &g_array_index(segment->calls, struct call, id - segment->first_call);
}

void dictionary_init(struct dictionary *dictionary, struct recording_batch *batch,
                     struct naming *naming)
{
    *dictionary = (struct dictionary){.batch = batch, .naming = naming, .segment = 1};
    segment_init(&dictionary->current, 1, STACK_FIRST_ID, 1);
    segment_init(&dictionary->previous, 1, STACK_FIRST_ID, 1);
}

void dictionary_deinit(struct dictionary *dictionary)
{
    segment_deinit(&dictionary->current);
    segment_deinit(&dictionary->previous);
}

static struct bytes bytes_of(GBytes *bytes)
{
    struct bytes result = {0};
    if (bytes)
        result.data = g_bytes_get_data(bytes, &result.size);
    return result;
}

uint32_t dictionary_declare_module(struct dictionary *dictionary, struct module *module)
{
    if (module->id == 0)
        module->id = ++dictionary->module_count;
    if (module->declared_in_segment != dictionary->segment) {
        module->declared_in_segment = dictionary->segment;
        struct module_record row = {module->id, module->kind, module->path,
                                    bytes_of(module->build_id), bytes_of(module->image)};
        recording_batch_add(dictionary->batch, TABLE_MODULES, &row);
    }
    if (module->binary && !module->open_for_naming) {
        module->open_for_naming = true;
        naming_open_module(dictionary->naming, module->id, module->fd, module->path);
    }
    return module->id;
}

static enum frame_type frame_type_of(const struct module *module)
{
    if (module->kind == MODULE_KERNEL)
        return FRAME_KERNEL;
    bool generated = module->kind == MODULE_ANONYMOUS || (module->fd >= 0 && !module->binary);
    return generated ? FRAME_JIT : FRAME_NATIVE;
}

static void declare_location(struct dictionary *dictionary, uint32_t id, struct module *module,
                             uint64_t address)
{
    dictionary_declare_module(dictionary, module);
    struct location_record row = {id, module->id, frame_type_of(module), address};
    naming_add_location(dictionary->naming, &row);
    if (row.frame_type == FRAME_KERNEL) {
        if (dictionary->kernel_origin == 0)
            dictionary->kernel_origin = address;
        row.address = (uint32_t)(address - dictionary->kernel_origin);
    }
    recording_batch_add(dictionary->batch, TABLE_LOCATIONS, &row);
}

static uint32_t add_location(struct dictionary *dictionary, struct module *module, uint64_t address)
{
    struct segment_dictionary *segment = &dictionary->current;
    uint32_t id = (uint32_t)pair_map_get(&segment->location_ids, (uintptr_t)module, address);
    if (id != 0)
        return id;

    id = segment->first_location + segment->locations->len;
    pair_map_set(&segment->location_ids, (uintptr_t)module, address, id);
    struct location location = {.module = module, .address = address};
    g_array_append_val(segment->locations, location);
    if (dictionary->batch)
        declare_location(dictionary, id, module, address);
    return id;
}

uint32_t dictionary_add_frame(struct dictionary *dictionary, uint32_t caller, struct module *module,
                              uint64_t address)
{
    struct segment_dictionary *segment = &dictionary->current;
    struct stack stack = {caller, add_location(dictionary, module, address)};
    uint32_t id = (uint32_t)pair_map_get(&segment->stack_ids, caller, stack.location);
    if (id != 0)
        return id;

    id = segment->first_stack + segment->stacks->len;
    pair_map_set(&segment->stack_ids, caller, stack.location, id);
    g_array_append_val(segment->stacks, stack);
    if (dictionary->batch)
        recording_batch_add(dictionary->batch, TABLE_STACKS,
                            &(struct stack_record){id, caller, stack.location});
    return id;
}

uint32_t dictionary_add_call(struct dictionary *dictionary, uint32_t number,
                             const struct open_file *file, const uint64_t *arguments)
{
    struct segment_dictionary *segment = &dictionary->current;
    struct system_call description = system_call_describe(number);
    struct call call = {.number = number};
    if (file && description.takes_descriptor)
        call.file = *file;
    for (size_t i = 0; i < description.argument_count; i++)
        call.arguments[i] = arguments[i];
    XXH128_hash_t hash = XXH3_128bits(&call, sizeof call);
    uint32_t id = (uint32_t)pair_map_get(&segment->call_ids, hash.low64, hash.high64);
    if (id != 0)
        return id;

    id = segment->first_call + segment->calls->len;
    pair_map_set(&segment->call_ids, hash.low64, hash.high64, id);
    g_array_append_val(segment->calls, call);
    if (call.file.name)
        g_ref_string_acquire(call.file.name);
    struct call_record row = {id,
                              description.name,
                              number,
                              call.file.mode & S_IFMT,
                              description.argument_count,
                              .file_name = call.file.name,
                              .file_number = call.file.number,
                              .serves_requests = call.file.serves_requests};
    memcpy(row.arguments, call.arguments, sizeof row.arguments);
    recording_batch_add(dictionary->batch, TABLE_CALLS, &row);
    return id;
}

void dictionary_note_sample(struct dictionary *dictionary, uint32_t stack)
{
    const struct segment_dictionary *segment = &dictionary->current;
    while (stack >= STACK_FIRST_ID && !stack_of(segment, stack)->sampled) {
        struct stack *frame = stack_of(segment, stack);
        struct location *location = location_of(segment, frame->location);
        if (!location->sampled)
            naming_keep_code(dictionary->naming, frame->location);
        location->sampled = true;
        frame->sampled = true;
        stack = frame->caller;
    }
}

static struct polling examine(const struct segment_dictionary *segment, uint32_t stack)
{
    const struct module *module = location_of(segment, stack_of(segment, stack)->location)->module;
    uint64_t addresses[POLLING_FRAME_LIMIT];
    size_t count = 0;
    for (; stack >= STACK_FIRST_ID && count < POLLING_FRAME_LIMIT;
         stack = stack_of(segment, stack)->caller) {
        const struct location *location = location_of(segment, stack_of(segment, stack)->location);
        if (location->module != module)
            break;
        addresses[count++] = location->address;
    }
    return polling_examine(binary_file(module->binary), addresses, count);
}

const struct polling *dictionary_polling(struct dictionary *dictionary, uint32_t stack,
                                         uint64_t *address)
{
    const struct segment_dictionary *segment = &dictionary->current;
    struct stack *frame = stack >= STACK_FIRST_ID ? stack_of(segment, stack) : NULL;
    const struct location *location = frame ? location_of(segment, frame->location) : NULL;
    if (!location || !location->module->binary)
        return NULL;
    if (!frame->polling) {
        struct polling polling = examine(segment, stack);
        g_array_append_val(segment->pollings, polling);
        frame->polling = segment->pollings->len;
    }
    *address = location->address;
    return &g_array_index(segment->pollings, struct polling, frame->polling - 1);
}

struct module *dictionary_innermost(const struct dictionary *dictionary, uint32_t stack,
                                    uint64_t *address)
{
    const struct segment_dictionary *segment = &dictionary->current;
    if (stack < STACK_FIRST_ID)
        return NULL;
    const struct location *location = location_of(segment, stack_of(segment, stack)->location);
    *address = location->address;
    return location->module;
}

uint32_t dictionary_caller(const struct dictionary *dictionary, uint32_t stack)
{
    return stack_of(&dictionary->current, stack)->caller;
}

uint64_t dictionary_address_in(const struct dictionary *dictionary, uint32_t stack,
                               const struct module *module)
{
    const struct segment_dictionary *segment = &dictionary->current;
    for (; stack >= STACK_FIRST_ID; stack = stack_of(segment, stack)->caller) {
        const struct location *location = location_of(segment, stack_of(segment, stack)->location);
        if (location->module == module)
            return location->address;
    }
    return 0;
}

uint64_t dictionary_fingerprint(const struct dictionary *dictionary, uint32_t stack)
{
    const struct segment_dictionary *segment = &dictionary->current;
    uint64_t hash = 0;
    for (; stack >= STACK_FIRST_ID; stack = stack_of(segment, stack)->caller) {
        const struct location *location = location_of(segment, stack_of(segment, stack)->location);
        uint64_t place[] = {location->module->id, location->address};
        hash = XXH3_64bits_withSeed(place, sizeof place, hash);
    }
    return hash;
}

const uint64_t *dictionary_futex_arguments(const struct dictionary *dictionary, uint32_t call)
{
    const struct call *found = call ? call_of(&dictionary->current, call) : NULL;
    return found && found->number == SYS_futex ? found->arguments : NULL;
}

void dictionary_remember_key(struct dictionary *dictionary, uint64_t key, uint64_t scope,
                             uint32_t stack)
{
    pair_map_set(&dictionary->current.stacks_by_key, key, scope, stack);
}

uint32_t dictionary_recall_key(struct dictionary *dictionary, uint64_t key, uint64_t scope)
{
    uint32_t stack = (uint32_t)pair_map_get(&dictionary->current.stacks_by_key, key, scope);
    if (G_LIKELY(stack != STACK_NONE))
        return stack;
    stack = (uint32_t)pair_map_get(&dictionary->previous.stacks_by_key, key, scope);
    stack = dictionary_carry_stack(dictionary, stack);
    if (stack != STACK_NONE)
        dictionary_remember_key(dictionary, key, scope, stack);
    return stack;
}

size_t dictionary_entry_count(const struct dictionary *dictionary)
{
    const struct segment_dictionary *segment = &dictionary->current;
    return segment->locations->len + segment->stacks->len + segment->calls->len +
           segment->stacks_by_key.count + segment->words.count + segment->inspections.count +
           segment->cold_stalls.count + segment->regions.count + segment->blocks.count;
}

void dictionary_start_segment(struct dictionary *dictionary)
{
    struct segment_dictionary *previous = &dictionary->previous;
    segment_deinit(previous);
    *previous = dictionary->current;
    segment_forget_ids(previous);
    segment_init(&dictionary->current,
                 segment_first_id(previous->first_location + previous->locations->len, 1),
                 segment_first_id(previous->first_stack + previous->stacks->len, STACK_FIRST_ID),
                 segment_first_id(previous->first_call + previous->calls->len, 1));
    dictionary->segment++;
}

/* Innermost first. Leaves the root in *stack. */
static GArray *list_frames(const struct segment_dictionary *segment, uint32_t *stack)
{
    GArray *frames = g_array_new(false, false, sizeof(struct location));
    for (; *stack >= STACK_FIRST_ID; *stack = stack_of(segment, *stack)->caller)
        g_array_append_vals(frames, location_of(segment, stack_of(segment, *stack)->location), 1);
    return frames;
}

static uint32_t add_frames(struct dictionary *dictionary, uint32_t stack, const GArray *frames,
                           guint count)
{
    for (guint i = count; i-- > 0;) {
        const struct location *location = &g_array_index(frames, struct location, i);
        stack = dictionary_add_frame(dictionary, stack, location->module, location->address);
    }
    return stack;
}

static uint32_t copy_stack(struct dictionary *dictionary, const struct segment_dictionary *source,
                           uint32_t stack)
{
    g_autoptr(GArray) frames = list_frames(source, &stack);
    return add_frames(dictionary, stack, frames, frames->len);
}

uint32_t dictionary_carry_stack(struct dictionary *dictionary, uint32_t stack)
{
    return copy_stack(dictionary, &dictionary->previous, stack);
}

uint32_t dictionary_copy_stack(struct dictionary *dictionary, const struct dictionary *source,
                               uint32_t stack)
{
    return source == dictionary ? stack : copy_stack(dictionary, &source->current, stack);
}

uint32_t dictionary_graft(struct dictionary *dictionary, uint32_t stack, uint32_t caller)
{
    g_autoptr(GArray) frames = list_frames(&dictionary->current, &stack);
    return add_frames(dictionary, caller, frames, frames->len - 1);
}

uint32_t dictionary_carry_call(struct dictionary *dictionary, uint32_t call)
{
    if (call == 0)
        return 0;
    const struct call *old = call_of(&dictionary->previous, call);
    return dictionary_add_call(dictionary, (uint32_t)old->number, &old->file, old->arguments);
}
