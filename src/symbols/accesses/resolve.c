/* Undoes a plan's steps from the sampled registers, and then runs them again to fill in what they
 * overwrote. */
#include "symbols/accesses/plan.h"

enum {
    STEP_LIMIT = STEPS_BEFORE + STEPS_AFTER,
    /* An interrupt is taken when the stalled access retires, and up to three more retire with it.
     */
    STALL_REACH = 4,
    /* A frame pointer that is further than this above the stack pointer is some other pointer. */
    LARGEST_FRAME_BYTES = 1 << 20,
    /* Nothing is mapped below this. */
    LOWEST_ADDRESS = 1 << 12,
};

_Static_assert((int)STEPS_BEFORE < (int)ACCESS_LIMIT, "each step may be an access");

struct trace {
    const struct plan *plan;
    const struct stopped_thread *thread;
    uint64_t load_bias;
    struct registers before[STEP_LIMIT + 1];
    uint64_t addresses[STEP_LIMIT]; /* 0 where there is none, or it is unknown */
};

static const struct code_step *step_at(const struct trace *trace, size_t index)
{
    return &trace->plan->steps[index].step;
}

static void find_address(struct trace *trace, size_t index)
{
    uint64_t *address = &trace->addresses[index];
    if (!step_address(step_at(trace, index), &trace->before[index], trace->load_bias, address) ||
        *address < LOWEST_ADDRESS || (int64_t)*address < 0)
        *address = 0;
}

/* The last store between that step and the sample that changes what it loads, plus one; or 0. */
static size_t find_store(const struct trace *trace, size_t index)
{
    uint64_t address = trace->addresses[index];
    size_t done_count = trace->plan->done_count;
    for (size_t i = MAX(index, done_count); i-- > MIN(index, done_count);) {
        const struct effects *effects = &step_at(trace, i)->effects;
        if (effects->stores && trace->addresses[i] + effects->memory.size > address &&
            address + step_at(trace, index)->effects.memory.size > trace->addresses[i])
            return i + 1;
    }
    return 0;
}

static bool forward(const struct trace *trace, size_t store, size_t index, uint64_t *value)
{
    return store < index && trace->addresses[store] == trace->addresses[index] &&
           step_at(trace, store)->effects.memory.size >=
               step_at(trace, index)->effects.memory.size &&
           step_result(step_at(trace, store), &trace->before[store], trace->load_bias, NULL, value);
}

/* `wanted` are the registers that only running the step can tell. */
static bool load(const struct trace *trace, size_t index, uint64_t wanted, uint64_t *value)
{
    const struct stopped_thread *thread = trace->thread;
    uint64_t address = trace->addresses[index];
    if (!address || !trace->plan->steps[index].feeds_address)
        return false;
    size_t store = find_store(trace, index);
    if (store)
        return forward(trace, store - 1, index, value);
    return thread->stack.read_word(thread->stack.context, address, value) ||
           (step_at(trace, index)->effects.written_registers & wanted &&
            thread->steady.read_word(thread->steady.context, address, value));
}

/* False if the two directions disagree, so that the thread came another way. A loaded value may
 * just have been changed by another thread, which says nothing about the way. */
static bool run_step(struct trace *trace, size_t index)
{
    struct registers *after = &trace->before[index + 1];
    struct registers registers = trace->before[index];
    uint64_t loaded = 0;
    find_address(trace, index);
    bool is_loaded = load(trace, index, ~after->known, &loaded);
    step_run(step_at(trace, index), &registers, trace->load_bias, is_loaded ? &loaded : NULL);
    uint64_t news =
        registers.known & (~after->known | step_at(trace, index)->effects.written_registers);
    for (; news; news &= news - 1) {
        unsigned number = (unsigned)__builtin_ctzll(news);
        if (!(after->known & REGISTER_BIT(number)))
            registers_set(after, number, registers.values[number]);
        else if (!is_loaded &&
                 (uint32_t)after->values[number] != (uint32_t)registers.values[number])
            return false;
    }
    return true;
}

static void undo_steps(struct trace *trace)
{
    size_t done_count = trace->plan->done_count;
    trace->before[done_count] = *trace->thread->registers;
    trace->before[done_count].known &= ~REGISTER_BIT(REGISTER_INSTRUCTION_POINTER);
    for (size_t i = done_count; i-- > 0;) {
        trace->before[i] = trace->before[i + 1];
        step_undo(step_at(trace, i), &trace->before[i]);
        find_address(trace, i);
    }
}

static bool is_local(const struct trace *trace, size_t index)
{
    const uint64_t *values = trace->thread->registers->values;
    return trace->plan->steps[index].is_local &&
           (step_at(trace, index)->effects.memory.base == REGISTER_STACK_POINTER ||
            values[REGISTER_FRAME_POINTER] - values[REGISTER_STACK_POINTER] < LARGEST_FRAME_BYTES);
}

static struct access access_at(const struct trace *trace, size_t index)
{
    const struct code_step *step = step_at(trace, index);
    struct access access = {trace->addresses[index], step->address, step->effects.memory.size,
                            .is_local = is_local(trace, index)};
    for (size_t i = index; i < trace->plan->sure_count; i++)
        access.writes |= step_at(trace, i)->effects.stores && trace->addresses[i] == access.address;
    return access;
}

/* A load that follows a pointer overwrites its own address, with the way to the next one. */
static uint64_t foresee(const struct trace *trace, size_t index)
{
    uint64_t loaded = step_at(trace, index)->effects.written_registers;
    uint64_t variable = 0; /* in which unoptimised code keeps it */
    for (size_t i = index + 1; i < trace->plan->count; i++) {
        const struct code_step *step = step_at(trace, i);
        if (operand_registers(&step->effects.memory) & loaded)
            return trace->addresses[i];
        bool follows = step_sources(step) & loaded || (variable && trace->addresses[i] == variable);
        variable = follows && step->effects.stores ? trace->addresses[i] : variable;
        loaded = follows ? loaded | step->effects.written_registers
                         : loaded & ~step->effects.written_registers;
    }
    return 0;
}

/* The frame's own variables are in the cache, so the stall is that of the latest other access. */
static size_t list_accesses(const struct trace *trace, struct access *accesses)
{
    size_t count = 0;
    bool has_stall = false;
    size_t done_count = trace->plan->done_count;
    for (size_t i = done_count; i-- > 0;) {
        if (!step_uses_memory(step_at(trace, i)))
            continue;
        struct access access = access_at(trace, i);
        if (!has_stall && !access.is_local && done_count - i <= STALL_REACH) {
            has_stall = access.is_stalled = true;
            access.is_foreseen = !access.address;
            access.writes &= !access.is_foreseen;
            access.address = access.address ?: foresee(trace, i);
        }
        if (access.address)
            accesses[count++] = access;
    }
    return count;
}

static bool trace_init(struct trace *trace, const struct plan *plan,
                       const struct stopped_thread *thread)
{
    *trace = (struct trace){plan, thread};
    trace->load_bias =
        thread->registers->values[REGISTER_INSTRUCTION_POINTER] - thread->code_address;
    undo_steps(trace);
    for (size_t i = 0; i < plan->count; i++) {
        if (!run_step(trace, i))
            return false;
    }
    return true;
}

size_t plan_resolve(const struct plan *plan, const struct stopped_thread *thread,
                    struct access accesses[ACCESS_LIMIT])
{
    struct trace trace;
    return trace_init(&trace, plan, thread) ? list_accesses(&trace, accesses) : 0;
}

bool plan_find_watched(const struct plan *plan, const struct stopped_thread *thread,
                       struct access *access)
{
    struct trace trace;
    bool is_traced = trace_init(&trace, plan, thread);
    for (size_t i = 0; is_traced && i < plan->sure_count; i++) {
        uint64_t address = trace.addresses[i];
        if (step_at(&trace, i)->address == access->code_address &&
            address + access->size > access->address &&
            address < access->address + sizeof address) {
            *access = access_at(&trace, i);
            return true;
        }
    }
    return access->size == sizeof access->address;
}
