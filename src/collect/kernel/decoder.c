#include "collect/kernel/decoder.h"

#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "collect/kernel/file_name.h"
#include "ingest/accesses.h"
#include "ingest/allocations.h"
#include "ingest/merge.h"
#include "ingest/stacks.h"
#include "ingest/words.h"

enum {
    TAIL_STEP_BYTES = 128 << 10,
    /* Copying a frame of this size takes longer than all the rest of an event. */
    LARGE_FRAME_SIZE = 16 << 10,
    /* At the top of a frame: its return address, saved registers and padding for alignment. */
    FRAME_LINKAGE_SIZE = 256,
};

/* Kernel stacks are the same in every process. */
#define KERNEL_SCOPE UINT64_MAX

_Static_assert((int)RAW_RUN == EVENT_RUN && (int)RAW_PREEMPT == EVENT_PREEMPT &&
                   (int)RAW_BLOCK == EVENT_BLOCK && (int)RAW_EXIT == EVENT_EXIT &&
                   (int)RAW_WAKE == EVENT_WAKE && (int)RAW_SAMPLE == EVENT_SAMPLE,
               "these kinds pass through unchanged");
_Static_assert((int)RAW_UNINTERRUPTIBLE == EVENT_UNINTERRUPTIBLE &&
                   (int)RAW_STOPPED == EVENT_STOPPED && (int)RAW_YIELDED == EVENT_YIELDED &&
                   (int)RAW_BY_INTERRUPT == EVENT_BY_INTERRUPT &&
                   (int)RAW_BY_OUTSIDER == EVENT_BY_OUTSIDER &&
                   (int)RAW_IN_KERNEL == EVENT_IN_KERNEL && (int)RAW_FROM_IDLE == EVENT_FROM_IDLE &&
                   (int)RAW_IN_FUTEX == EVENT_IN_FUTEX,
               "flags pass through unchanged");

/* The newest rule goes first, where the walker looks first, and the oldest falls out. */
static void teach_rule(void *context, uint64_t layout, uint64_t runtime_address,
                       struct unwind_rule rule)
{
    const struct decoding *decoding = context;
    uint64_t key = rule_key(layout, runtime_address);
    uint64_t bits = (union unwind_rule_bits){.rule = rule}.bits;
    struct rule_entry *ways = decoding->rule_sets[rule_set_index(key)].ways;
    for (size_t way = 0; way < RULE_WAYS; way++) {
        if ((ways[way].check ^ ways[way].rule) == key)
            return;
    }
    for (size_t way = RULE_WAYS - 1; way > 0; way--)
        ways[way] = ways[way - 1];
    ways[0] = (struct rule_entry){key ^ bits, bits};
}

static void teach_hole(const struct decoding *decoding, uint64_t layout, uint64_t stack_top,
                       struct frame_extent frame)
{
    uint64_t depth = stack_top - frame.address;
    if (frame.size < LARGE_FRAME_SIZE || frame.size > depth || depth > UINT32_MAX)
        return;
    struct stack_hole hole = {layout, frame.return_address, (uint32_t)depth,
                              (uint32_t)(frame.size - FRAME_LINKAGE_SIZE) & ~7U};
    struct stack_hole *ways = decoding->holes[hole_set_index(layout)];
    for (size_t way = 0; way < HOLE_WAYS; way++) {
        if (memcmp(&ways[way], &hole, sizeof hole) == 0)
            return;
    }
    memmove(ways + 1, ways, (HOLE_WAYS - 1) * sizeof *ways);
    ways[0] = hole;
}

static enum stack_root root_of(uint32_t end)
{
    switch (end) {
    case RAW_END_TOO_DEEP:
        return stacks_root_of(WALK_TOO_DEEP, 0);
    case RAW_END_UNREADABLE:
        return stacks_root_of(WALK_PAST_COPY, 0);
    case RAW_END_LOST:
        return stacks_root_of(WALK_LOST, 0);
    case RAW_END_OVERLOAD:
        return STACK_OVERLOAD;
    default:
        return stacks_root_of(WALK_STOPPED, end);
    }
}

static const struct raw_copy *raw_copy_of(const struct raw_stack *raw)
{
    return (const struct raw_copy *)((const uint64_t *)(raw + 1) + raw->frame_count);
}

static struct stack_copy copy_of(const struct raw_stack *raw)
{
    const struct raw_copy *raw_copy = raw_copy_of(raw);
    struct stack_copy copy = {.address = raw_copy->address,
                              .bytes = (const uint8_t *)(raw_copy + 1),
                              .hole_address = raw_copy->hole_address,
                              .hole_size = raw_copy->hole_size};
    copy.size = raw->header.size - (size_t)(copy.bytes - (const uint8_t *)raw);
    memcpy(copy.registers.values, raw_copy->registers, sizeof copy.registers.values);
    copy.registers.known = raw_copy->has_all_registers
                               ? ALL_REGISTERS
                               : REGISTER_BIT(REGISTER_FRAME_POINTER) |
                                     REGISTER_BIT(REGISTER_STACK_POINTER) |
                                     REGISTER_BIT(REGISTER_INSTRUCTION_POINTER);
    return copy;
}

static struct dictionary *dictionary_of(const struct decoder *decoder)
{
    struct ingest *ingest = decoder->decoding->ingest;
    return decoder->is_for_heap ? allocations_sites(ingest->allocations) : &ingest->dictionary;
}

static uint32_t add_copied_stack(const struct decoder *decoder, struct process *process,
                                 const struct raw_stack *raw)
{
    struct decoding *decoding = decoder->decoding;
    const uint64_t *frames = (const uint64_t *)(raw + 1);
    struct stack_copy copy = copy_of(raw);
    struct walk walk = {decoding->addresses, STACK_FRAME_LIMIT, raw->frame_count};
    memcpy(walk.addresses, frames, raw->frame_count * sizeof *frames);
    stacks_unwind(decoding->ingest, process, &copy, &(struct rule_listener){teach_rule, decoding},
                  &walk);
    teach_hole(decoding, raw->layout, raw_copy_of(raw)->stack_top, walk.largest_frame);
    if (walk.end == WALK_PAST_COPY && raw->header.size > copy_size_limit(decoding->ring_size))
        walk.end = WALK_TOO_DEEP;
    return stacks_add_to(dictionary_of(decoder), decoding->ingest, process, walk.addresses,
                         walk.count, stacks_root_of(walk.end, walk.stop));
}

static uint64_t key_scope(const struct process *process)
{
    return (uint64_t)process->id << 32 | process->stale_count;
}

static void on_stack(struct decoder *decoder, const struct raw_stack *raw)
{
    struct ingest *ingest = decoder->decoding->ingest;
    struct thread *thread = tasks_find_thread(ingest, raw->thread);
    decoder->last_stack = STACK_UNKNOWN_CODE;
    decoder->last_copy = NULL;
    if (!thread || !ingest->started)
        return;
    struct process *process = thread->process;
    ingest_advance(ingest, raw->header.time_ns);
    tasks_check_exec_count(ingest, thread, raw->exec_count);
    process->layout = raw->layout;
    /* The walker may have followed the rules of code that is no longer there. */
    if (raw->layout == process->stale_layout && raw->frame_count > 0)
        return;

    if (raw->end == RAW_END_MISS) {
        decoder->last_copy = raw;
        decoder->last_stack = add_copied_stack(decoder, process, raw);
        return;
    }
    uint32_t stack =
        stacks_add_to(dictionary_of(decoder), ingest, process, (const uint64_t *)(raw + 1),
                      raw->frame_count, root_of(raw->end));
    dictionary_remember_key(dictionary_of(decoder), raw->key, key_scope(process), stack);
}

static void on_kernel_stack(struct decoder *decoder, const struct raw_kernel_stack *raw)
{
    struct ingest *ingest = decoder->decoding->ingest;
    if (!ingest->started)
        return;
    size_t count = (raw->header.size - sizeof *raw) / sizeof(uint64_t);
    decoder->last_kernel_stack = stacks_add_kernel(ingest, (const uint64_t *)(raw + 1), count);
    if (raw->key >= KEY_FIRST_HASH && count > 0)
        dictionary_remember_key(&ingest->dictionary, raw->key, KERNEL_SCOPE,
                                decoder->last_kernel_stack);
}

static uint32_t walked_stack(const struct decoder *decoder, const struct thread *owner,
                             uint64_t key)
{
    if (key == KEY_NONE || !owner)
        return STACK_NONE;
    if (key < KEY_FIRST_HASH)
        return key == KEY_JUST_COPIED ? decoder->last_stack : STACK_UNSUPPORTED;
    uint32_t stack = dictionary_recall_key(dictionary_of(decoder), key, key_scope(owner->process));
    return stack != STACK_NONE ? stack : STACK_UNKNOWN_CODE;
}

static uint32_t user_stack(const struct decoder *decoder, const struct thread *owner, uint64_t key)
{
    uint32_t stack = walked_stack(decoder, owner, key);
    if (G_UNLIKELY(owner && owner->open_calls))
        return allocations_mend_stack(decoder->decoding->ingest, owner, stack);
    return stack;
}

static uint32_t kernel_stack(const struct decoder *decoder, uint64_t key)
{
    if (key < KEY_FIRST_HASH)
        return key == KEY_JUST_COPIED ? decoder->last_kernel_stack : STACK_NONE;
    return dictionary_recall_key(&decoder->decoding->ingest->dictionary, key, KERNEL_SCOPE);
}

/* The kernel's count takes in CPUs that are offline, and those that could be plugged in. */
static uint32_t allowed_cpus_of(const struct raw_header *header)
{
    static uint32_t online_count;
    if (G_UNLIKELY(online_count == 0))
        online_count = (uint32_t)get_nprocs();
    return MIN(header->allowed_cpus, online_count);
}

static void on_thread(const struct decoder *decoder, const struct raw_thread *raw)
{
    struct ingest *ingest = decoder->decoding->ingest;
    struct thread *maker = tasks_find_thread(ingest, raw->event.other);
    tasks_add_thread(ingest, &(struct thread_report){
                                 .time_ns = raw->event.header.time_ns,
                                 .cpu = decoder->cpu,
                                 .key = raw->event.thread,
                                 .tid = raw->visible_tid,
                                 .own_id = {raw->namespace_key, raw->own_tid},
                                 .process_key = raw->process,
                                 .pid = raw->visible_pid,
                                 .name = raw->name,
                                 .exec_count = raw->exec_count,
                                 .allowed_cpus = allowed_cpus_of(&raw->event.header),
                                 .cpu_clock_ns = raw->event.amount,
                                 .maker = maker,
                                 .maker_stack = user_stack(decoder, maker, raw->event.stack_key),
                             });
}

static void on_file(struct decoder *decoder, const struct raw_file *raw)
{
    struct open_file *file = &decoder->files[raw->slot % FILE_SLOT_COUNT];
    g_clear_pointer(&file->name, g_ref_string_release);
    g_autofree char *name = file_name_of(raw);
    *file = (struct open_file){g_ref_string_new_intern(name), raw->number, raw->mode,
                               file_serves_requests(raw)};
}

static void name_word(const struct decoder *decoder, const struct raw_event *raw,
                      struct process *process, uint32_t stack, uint64_t address)
{
    struct ingest *ingest = decoder->decoding->ingest;
    if (raw->stack_key == KEY_JUST_COPIED && decoder->last_copy) {
        struct stack_copy copy = copy_of(decoder->last_copy);
        words_name_through_copy(ingest, process, stack, address, &copy);
    } else if (raw->header.kind == RAW_BLOCK) {
        words_name_global(ingest, process, stack, address);
    } else if (words_want_copy(ingest, process, stack, address)) {
        decoder->channel->wanted_key = raw->stack_key;
    }
}

static void describe_sample(const struct decoder *decoder, const struct raw_sample *raw,
                            const struct thread *thread, struct event_record *event)
{
    event->amount = raw->event.amount;
    event->kernel_stack = kernel_stack(decoder, raw->kernel_key);
    struct registers registers = {.known = ALL_REGISTERS};
    memcpy(registers.values, raw->registers, sizeof registers.values);
    if (event->flags & EVENT_IN_FUTEX)
        event->address = registers.values[REGISTER_FIRST_ARGUMENT];
    else if (!(event->flags & EVENT_IN_KERNEL))
        words_examine_sample(decoder->decoding->ingest, event, &registers);
    if (event->address)
        name_word(decoder, &raw->event, thread->process, event->stack, event->address);
}

static void add_accesses(struct ingest *ingest, const struct raw_sample *raw, struct thread *thread,
                         const struct event_record *sample)
{
    struct stack_copy copy = {{.known = ALL_REGISTERS},
                              raw->stack_address,
                              raw->stack,
                              raw->stack_address ? sizeof raw->stack : 0};
    memcpy(copy.registers.values, raw->registers, sizeof copy.registers.values);
    accesses_add_sampled(ingest, thread, sample, &copy);
}

static void describe_block(const struct decoder *decoder, const struct raw_block *raw,
                           const struct thread *thread, struct event_record *event)
{
    struct ingest *ingest = decoder->decoding->ingest;
    event->kernel_stack = kernel_stack(decoder, raw->kernel_key);
    if (raw->call_number < 0)
        return;
    const struct open_file *file = NULL;
    if (raw->call_number == SYS_futex) {
        event->owner = tasks_thread_known_to(ingest, thread, raw->target);
        name_word(decoder, &raw->event, thread->process, event->stack, raw->arguments[0]);
    } else if (raw->target) {
        file = &decoder->files[(raw->target - 1) % FILE_SLOT_COUNT];
    }
    event->call = dictionary_add_call(&ingest->dictionary, (uint32_t)raw->call_number, file,
                                      (const uint64_t *)raw->arguments);
}

static void on_event(const struct decoder *decoder, const struct raw_event *raw)
{
    struct ingest *ingest = decoder->decoding->ingest;
    struct thread *thread = tasks_find_thread(ingest, raw->thread);
    struct thread *other = tasks_find_thread(ingest, raw->other);
    struct event_record event = {.time_ns = raw->header.time_ns, .cpu = decoder->cpu};
    if (!thread) {
        if (other && raw->header.kind != RAW_WAKE)
            tasks_add_event(ingest, &event, other, NULL, 0);
        return;
    }

    uint32_t allowed_cpus = allowed_cpus_of(&raw->header);
    if (allowed_cpus && allowed_cpus != thread->allowed_cpus)
        tasks_set_allowed_cpus(ingest, thread, allowed_cpus);
    event.kind = raw->header.kind;
    event.flags = raw->header.flags;
    if (ingest->started) {
        ingest_advance(ingest, event.time_ns);
        event.stack =
            user_stack(decoder, event.kind == EVENT_WAKE ? other : thread, raw->stack_key);
        if (event.kind == EVENT_SAMPLE)
            describe_sample(decoder, (const struct raw_sample *)raw, thread, &event);
        else if (event.kind == EVENT_BLOCK)
            describe_block(decoder, (const struct raw_block *)raw, thread, &event);
    }
    tasks_add_event(ingest, &event, thread, other, raw->amount);
    if (event.kind == EVENT_SAMPLE)
        add_accesses(ingest, (const struct raw_sample *)raw, thread, &event);
}

/* What the thread itself has reported meanwhile is newer. */
static void on_found_state(struct decoder *decoder, const struct raw_event *raw)
{
    const struct thread *thread = tasks_find_thread(decoder->decoding->ingest, raw->thread);
    struct raw_block longest = {0};
    memcpy(&longest, raw, MIN(raw->header.size, sizeof longest));
    decoder->cpu = raw->other;
    longest.event.other = 0;
    if (!thread || thread->state != THREAD_UNKNOWN)
        return;
    tasks_disclaim_past(decoder->decoding->ingest, thread, raw->header.time_ns);
    on_event(decoder, &longest.event);
}

/* While attaching, a thread may free a block before it is known itself. */
static void on_heap_call(const struct decoder *decoder, const struct raw_heap_call *raw)
{
    struct ingest *ingest = decoder->decoding->ingest;
    struct thread *thread = tasks_find_thread(ingest, raw->thread);
    struct process *process =
        thread ? thread->process
               : g_hash_table_lookup(ingest->processes, GUINT_TO_POINTER(raw->process));
    if (!process || !ingest->started)
        return;
    if (raw->header.kind != RAW_ALLOCATED)
        allocations_release(process, raw->address);
    if (!thread)
        return;
    struct allocator_event event = {raw->header.time_ns, raw->frame, raw->loss_count};
    if (raw->header.kind == RAW_ALLOCATING)
        allocations_enter(ingest, thread, &event, raw->size,
                          walked_stack(decoder, thread, raw->stack_key));
    else if (raw->header.kind == RAW_ALLOCATED)
        allocations_return(ingest, thread, &event, raw->address);
    else
        allocations_free(ingest, thread, &event);
}

static void on_gap(struct decoder *decoder, bool begins, uint64_t time_ns, uint64_t lost_count)
{
    decoder->in_gap = begins;
    ingest_add_gap(decoder->decoding->ingest, begins ? EVENT_GAP_BEGIN : EVENT_GAP_END, time_ns,
                   decoder->cpu, lost_count);
}

static void on_record(struct decoder *decoder, const void *record)
{
    const struct raw_header *header = record;
    if (G_UNLIKELY(decoder->is_census) && header->kind <= RAW_BLOCK)
        on_found_state(decoder, record);
    else if (header->kind <= RAW_SAMPLE)
        on_event(decoder, record);
    else if (header->kind == RAW_STACK)
        on_stack(decoder, record);
    else if (header->kind == RAW_KERNEL_STACK)
        on_kernel_stack(decoder, record);
    else if (header->kind == RAW_FILE)
        on_file(decoder, record);
    else if (header->kind == RAW_THREAD)
        on_thread(decoder, record);
    else if (header->kind <= RAW_FREEING)
        on_heap_call(decoder, record);
    else
        on_gap(decoder, header->kind == RAW_GAP_BEGIN, header->time_ns,
               ((const struct raw_event *)record)->amount);
}

static void give_room_back(struct decoder *decoder)
{
    __atomic_store_n(&decoder->channel->tail, decoder->tail, __ATOMIC_RELEASE);
}

uint64_t decoder_consume(void *context, uint64_t limit_ns)
{
    struct decoder *decoder = context;
    struct channel *channel = decoder->channel;
    while (decoder->tail != decoder->head) {
        const void *record = channel->ring + (decoder->tail & (decoder->decoding->ring_size - 1));
        const struct raw_header *header = record;
        if (header->time_ns > limit_ns)
            return header->time_ns;
        on_record(decoder, record);
        decoder->tail += header->size;
        if (header->kind < RAW_STACK && decoder->tail - channel->tail > TAIL_STEP_BYTES)
            give_room_back(decoder);
    }
    return MERGE_EMPTY;
}

void decoder_begin_drain(struct decoder *decoder)
{
    decoder->head = __atomic_load_n(&decoder->channel->head, __ATOMIC_ACQUIRE);
}

void decoder_end_drain(struct decoder *decoder)
{
    give_room_back(decoder);
    __atomic_fetch_add(&decoder->channel->drain_count, 1, __ATOMIC_RELEASE);
}

void decoder_deinit(struct decoder *decoder)
{
    for (size_t slot = 0; slot < FILE_SLOT_COUNT; slot++)
        g_clear_pointer(&decoder->files[slot].name, g_ref_string_release);
}

void decoder_finish(struct decoder *decoder)
{
    if (decoder->in_gap)
        on_gap(decoder, false, 0, decoder->channel->lost_count);
}
