/* Runs the loop a few times on made-up values. Whatever is not understood, or is loaded from a new
 * place, comes out as a new random number, and so does any address that depends on it. */
#include "symbols/accesses/stride.h"

#include "base/pair_map.h"
#include "symbols/accesses/step.h"

enum {
    /* The first round fills the variables that the loop carries over. */
    ROUNDS = 3,
    /* In a longer loop, no one access gets many samples unless it does stall. */
    LONGEST_LOOP_STEPS = 128,
    /* Eight vectors of 64 bytes: the most that compilers unroll. */
    LARGEST_SMALL_STRIDE = 512,
};

struct rehearsal {
    struct registers registers;
    struct pair_map memory; /* values plus one */
    uint64_t seed;
};

static uint64_t make_up(struct rehearsal *rehearsal)
{
    rehearsal->seed = rehearsal->seed * 6364136223846793005U + 1;
    return rehearsal->seed >> 34; /* which is the same in a register of any size */
}

static void fill_registers(struct rehearsal *rehearsal)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!(rehearsal->registers.known & REGISTER_BIT(number)))
            registers_set(&rehearsal->registers, number, make_up(rehearsal));
    }
}

/* Returns the address that it used, if any. */
static uint64_t rehearse(struct rehearsal *rehearsal, const struct code_step *step)
{
    struct registers *registers = &rehearsal->registers;
    if (step->operation.kind == OPERATION_CALL) {
        registers->known &= CALLEE_SAVED_REGISTERS | REGISTER_BIT(REGISTER_STACK_POINTER);
        return 0;
    }
    uint64_t address = 0;
    bool has_address = step_address(step, registers, 0, &address);
    uint64_t loaded = (pair_map_get(&rehearsal->memory, address, 0) ?: make_up(rehearsal) + 1) - 1;
    uint64_t kept = loaded;
    if (step->effects.stores && !step_result(step, registers, 0, &loaded, &kept))
        kept = make_up(rehearsal);
    if (has_address)
        pair_map_set(&rehearsal->memory, address, 0, kept + 1 ?: 1);
    step_run(step, registers, 0, &loaded);
    return address;
}

bool stride_is_small(struct listing *code, struct loop loop, uint64_t address)
{
    struct code_step steps[LONGEST_LOOP_STEPS];
    size_t count = 0;
    for (uint64_t next = loop.head; next && next < loop.tail;
         next = steps[count++].operation.next) {
        if (count == LONGEST_LOOP_STEPS)
            return false;
        steps[count] = step_read(code, next);
    }
    struct rehearsal rehearsal = {.seed = 1};
    uint64_t last = 0;
    uint64_t stride = UINT32_MAX;
    for (size_t i = 0; i < ROUNDS * count; i++) {
        fill_registers(&rehearsal);
        uint64_t used = rehearse(&rehearsal, &steps[i % count]);
        if (steps[i % count].address == address) {
            stride = used - last;
            last = used;
        }
    }
    pair_map_deinit(&rehearsal.memory);
    return stride + LARGEST_SMALL_STRIDE <= UINT64_C(2) * LARGEST_SMALL_STRIDE;
}
