#include "ingest/words.h"

#include "ingest/stacks.h"
#include "runtimes/origin.h"

enum {
    /* At -O0, libc and the C++ library put about eight frames between a lock and its user. */
    INSPECTED_FRAME_LIMIT = 16,
    INSPECTED_BYTE_LIMIT = 32 << 10,
    /* Unoptimised C++ reaches an element through this many calls, whose variables fit this much. */
    ACCESSING_FRAME_LIMIT = 4,
    ACCESSING_STACK_BYTES = 384,
    LOWEST_POINTER = 1 << 16,
    /* Each takes about 2 µs. A closure or an object has its first pointers in this many bytes. */
    SNIPPET_LIMIT = 64,
    FOLLOWED_BYTES = 48,
};

enum word_place {
    WORD_GLOBAL = 1,
    WORD_ELSEWHERE,
};

void words_examine_sample(struct ingest *ingest, struct event_record *sample,
                          const struct registers *registers)
{
    uint64_t file_address = 0;
    const struct polling *polling =
        dictionary_polling(&ingest->dictionary, sample->stack, &file_address);
    if (!polling)
        return;
    sample->flags |= polling->kind == POLLING_LOCKS     ? EVENT_POLLING | EVENT_LOCKING
                     : polling->kind == POLLING_WATCHES ? EVENT_POLLING
                     : polling->may_watch               ? EVENT_MAY_POLL
                                                        : 0;
    const struct word_address *word = &polling->word;
    if (!word->is_known)
        return;
    const uint64_t *values = registers->values;
    sample->address = (uint64_t)word->displacement +
                      (word->is_in_file ? values[REGISTER_INSTRUCTION_POINTER] - file_address : 0) +
                      (word->base != NO_REGISTER ? values[word->base] : 0) +
                      (word->index != NO_REGISTER ? values[word->index] * word->scale : 0);
}

static uint64_t load_bias(const struct mapping *mapping, uint64_t runtime_address)
{
    return runtime_address - mapping_module_address(mapping, runtime_address);
}

static struct data_request *create_request(const struct ingest *ingest,
                                           const struct process *process, uint64_t address)
{
    struct data_request *request = g_new0(struct data_request, 1);
    request->time_ns = ingest_time(ingest);
    request->process = process->id;
    request->address = address;
    return request;
}

static bool is_system(const struct module *module)
{
    g_autofree char *name = g_path_get_basename(module->path);
    return origin_of_module(name) != ORIGIN_USER;
}

/* A file's data follows its code, so the last code before the address is the only candidate. */
static enum word_place request_global(struct ingest *ingest, const struct process *process,
                                      uint32_t stack, uint64_t address)
{
    const struct mapping *mapping = address_space_find_before(&process->space, address);
    if (!mapping || !mapping->module->binary)
        return WORD_ELSEWHERE;
    uint64_t file_address = binary_data_address(mapping->module->binary, mapping->file_offset,
                                                address - mapping->start);
    if (!file_address)
        return WORD_ELSEWHERE;
    struct data_request *request = create_request(ingest, process, address);
    request->module = dictionary_declare_module(&ingest->dictionary, mapping->module);
    request->file_address = file_address;
    request->user_address = dictionary_address_in(&ingest->dictionary, stack, mapping->module);
    request->reads_types = !is_system(mapping->module);
    naming_name_data(ingest->naming, request);
    return WORD_GLOBAL;
}

static enum word_place place_of(struct ingest *ingest, const struct process *process,
                                uint32_t stack, uint64_t address)
{
    struct pair_map *words = &ingest->dictionary.current.words;
    uint64_t image = (uint64_t)process->id << 32 | process->exec_count;
    enum word_place place = (enum word_place)pair_map_get(words, image, address);
    if (!place) {
        place = request_global(ingest, process, stack, address);
        pair_map_set(words, image, address, place);
    }
    return place;
}

void words_name_global(struct ingest *ingest, struct process *process, uint32_t stack,
                       uint64_t address)
{
    place_of(ingest, process, stack, address);
}

/* The last that was made of a word, from one stack. */
enum inspection {
    AS_LOCK = 1,
    AS_ACCESS, /* which finds more */
};

static bool lacks_inspection(struct ingest *ingest, struct process *process, uint32_t stack,
                             uint64_t address, enum inspection wanted)
{
    return stack >= STACK_FIRST_ID && place_of(ingest, process, stack, address) != WORD_GLOBAL &&
           pair_map_get(&ingest->dictionary.current.inspections,
                        (uint64_t)process->id << 32 | stack, address) < wanted;
}

bool words_want_copy(struct ingest *ingest, struct process *process, uint32_t stack,
                     uint64_t address)
{
    return lacks_inspection(ingest, process, stack, address, AS_LOCK);
}

struct frame_context {
    struct ingest *ingest;
    struct process *process;
    struct data_request *request;
};

static void add_frame(void *pointer, const struct registers *registers, uint64_t frame_address)
{
    const struct frame_context *context = pointer;
    uint64_t runtime_address = registers->values[REGISTER_INSTRUCTION_POINTER];
    const struct mapping *mapping = address_space_find(&context->process->space, runtime_address);
    if (is_system(mapping->module))
        return;
    uint64_t bias = load_bias(mapping, runtime_address);
    struct data_frame frame = {
        .module = dictionary_declare_module(&context->ingest->dictionary, mapping->module),
        .state = {runtime_address - bias, bias, frame_address, *registers},
    };
    if (context->request->access_size && context->request->frames->len == 0 &&
        mapping->module->binary)
        frame.state.globals =
            access_finder_list_globals(module_access_finder(mapping->module), frame.state.address);
    g_array_append_val(context->request->frames, frame);
}

static struct data_request *create_inspection(struct ingest *ingest, const struct process *process,
                                              uint32_t stack, uint64_t address,
                                              const struct stack_copy *copy,
                                              enum inspection inspection)
{
    pair_map_set(&ingest->dictionary.current.inspections, (uint64_t)process->id << 32 | stack,
                 address, inspection);
    struct data_request *request = create_request(ingest, process, address);
    request->stack_fingerprint = dictionary_fingerprint(&ingest->dictionary, stack);
    request->frames = g_array_new(false, false, sizeof(struct data_frame));
    request->copy = *copy;
    request->copy.size = MIN(copy->size, INSPECTED_BYTE_LIMIT);
    request->copy.bytes = g_memdup2(copy->bytes, request->copy.size);
    return request;
}

void words_name_through_copy(struct ingest *ingest, struct process *process, uint32_t stack,
                             uint64_t address, const struct stack_copy *copy)
{
    if (!words_want_copy(ingest, process, stack, address))
        return;
    struct frame_context context = {
        ingest, process, create_inspection(ingest, process, stack, address, copy, AS_LOCK)};
    stacks_visit_frames(ingest, process, copy,
                        &(struct frame_visitor){add_frame, &context, INSPECTED_FRAME_LIMIT});
    naming_name_data(ingest->naming, context.request);
}

static void take_if_pointer(struct data_request *request, const struct thread *thread,
                            uint64_t word)
{
    if (request->snippets->len < SNIPPET_LIMIT && word >= LOWEST_POINTER && word >> 48 == 0 &&
        word % sizeof word == 0 && !stack_copy_read(&request->copy, word, &(uint64_t){0}))
        snippets_take(request->snippets, thread->tid, word);
}

/* The way from a variable to an array often leads through one or two other objects. The naming
 * thread cannot look for itself, since the process may be gone by then. */
static void take_snippets(struct data_request *request, const struct thread *thread)
{
    const struct frame_state *state = &g_array_index(request->frames, struct data_frame, 0).state;
    for (guint i = 0; state->globals && i < state->globals->len; i++)
        snippets_take(request->snippets, thread->tid,
                      g_array_index(state->globals, uint64_t, i) + state->load_bias);
    const uint64_t *values = request->copy.registers.values;
    /* Perf's copy lacks the variables that a function keeps below the stack pointer. */
    uint64_t bottom = values[REGISTER_STACK_POINTER] - SNIPPET_BYTES;
    take_if_pointer(request, thread, bottom);
    for (unsigned number = 0; number < REGISTER_INSTRUCTION_POINTER; number++)
        take_if_pointer(request, thread, values[number]);
    for (uint64_t word = 0, place = bottom; place < bottom + ACCESSING_STACK_BYTES;
         place += sizeof word) {
        if (data_request_read(request, place, &word))
            take_if_pointer(request, thread, word);
    }
    for (guint i = 0, count = request->snippets->len; i < count; i++) {
        uint64_t start = g_array_index(request->snippets, struct snippet, i).address;
        for (uint64_t word = 0, place = start; place < start + FOLLOWED_BYTES;
             place += sizeof word) {
            if (data_request_read(request, place, &word))
                take_if_pointer(request, thread, word);
        }
    }
}

bool words_name_accessed(struct ingest *ingest, const struct thread *thread,
                         const struct event_record *access, const struct stack_copy *copy)
{
    struct process *process = thread->process;
    size_t known_count = ingest->dictionary.current.words.count;
    if (!lacks_inspection(ingest, process, access->stack, access->address, AS_ACCESS))
        return ingest->dictionary.current.words.count > known_count;
    struct data_request *request =
        create_inspection(ingest, process, access->stack, access->address, copy, AS_ACCESS);
    request->access_size = (uint8_t)access->amount;
    request->snippets = g_array_new(false, false, sizeof(struct snippet));
    struct frame_context context = {ingest, process, request};
    stacks_visit_frames(ingest, process, copy,
                        &(struct frame_visitor){add_frame, &context, ACCESSING_FRAME_LIMIT});
    if (request->frames->len > 0)
        take_snippets(request, thread);
    naming_name_data(ingest->naming, request);
    return true;
}
