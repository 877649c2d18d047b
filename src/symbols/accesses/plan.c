#include "symbols/accesses/plan.h"

enum {
    LONGEST_CYCLE_STEPS = 64
};

/* Many backward jumps only return from a rare path, so a thread is taken to have come round only a
 * loop that has no other way through it. */
static bool is_one_cycle(const struct outline *outline, struct loop loop, uint64_t address)
{
    uint64_t previous = address;
    for (int count = 0; previous && count < LONGEST_CYCLE_STEPS; count++) {
        previous = outline_previous(outline, loop, previous);
        if (previous == address)
            return true;
    }
    return false;
}

static size_t add_steps_before(struct planned_step *steps, const struct outline *outline,
                               struct listing *code, struct loop loop, uint64_t address)
{
    uint64_t addresses[STEPS_BEFORE];
    size_t count = 0;
    if (loop.tail && !is_one_cycle(outline, loop, address))
        loop = (struct loop){0};
    while (count < STEPS_BEFORE && (address = outline_previous(outline, loop, address))) {
        addresses[count++] = address;
        /* An earlier round of a short loop would only repeat its accesses. */
        if (count > 1 && address == addresses[0]) {
            count--;
            break;
        }
    }
    for (size_t i = 0; i < count; i++)
        steps[i] = (struct planned_step){step_read(code, addresses[count - 1 - i])};
    return count;
}

/* Past a branch it is a guess that the loop goes on, which serves only to foresee an address. */
static void add_steps_after(struct plan *plan, struct listing *code, struct loop loop,
                            uint64_t address)
{
    bool is_sure = true;
    while (address && plan->count < plan->done_count + STEPS_AFTER) {
        struct code_step step = step_read(code, address);
        if (step.operation.kind == OPERATION_CALL || !step.operation.next)
            break;
        plan->steps[plan->count++] = (struct planned_step){step};
        is_sure &= step.operation.kind != OPERATION_BRANCH;
        plan->sure_count += is_sure;
        bool jumps = address == loop.tail || !step.operation.may_fall_through;
        address = jumps ? step.operation.destination : step.operation.next;
    }
}

static void mark_slices(struct plan *plan)
{
    const uint64_t frame_registers =
        REGISTER_BIT(REGISTER_STACK_POINTER) | REGISTER_BIT(REGISTER_FRAME_POINTER);
    uint64_t needed = 0;
    for (size_t i = plan->count; i-- > 0;) {
        struct planned_step *planned = &plan->steps[i];
        const struct code_step *step = &planned->step;
        const struct operand *memory = &step->effects.memory;
        planned->is_local =
            operand_registers(memory) & frame_registers && memory->index == NO_REGISTER;
        planned->feeds_address = step->effects.written_registers & needed;
        needed &= ~step->effects.written_registers;
        needed |= operand_registers(memory) | (planned->feeds_address ? step_sources(step) : 0);
    }
}

struct plan *plan_create(const struct outline *outline, struct listing *code, uint64_t address)
{
    struct plan *plan = g_malloc(sizeof *plan + (STEPS_BEFORE + STEPS_AFTER) * sizeof *plan->steps);
    struct loop loop = outline_loop(outline, address);
    uint8_t count = (uint8_t)add_steps_before(plan->steps, outline, code, loop, address);
    *plan = (struct plan){count, count, count};
    add_steps_after(plan, code, loop, address);
    mark_slices(plan);
    return g_realloc(plan, sizeof *plan + plan->count * sizeof *plan->steps);
}
