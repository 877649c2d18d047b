/* The shape wide: threads that only compute, in one function for each ten events. */
#include "synthesize_machine.h"
#include "synthesize_shapes.h"

enum {
    EVENTS_PER_FUNCTION = 10,
    LEAST_DEPTH = 3, /* of a sample's stack */
    GREATEST_DEPTH = 6,
    FUNCTIONS_PER_FILE = 50,
    LINES_PER_FUNCTION = 20,
    TOUR_INTERVAL = 4, /* one in so many samples goes to a function that has had no turn yet */
};

struct wide {
    struct maker *maker;
    GArray *stacks; /* one for each function that is sampled */
    uint32_t toured_count;
    uint64_t sample_count;
    uint32_t exit_count;
};

/* Adds a function, and returns its one stack. */
static uint32_t add_callee(struct maker *maker, uint32_t caller, const char *name)
{
    uint32_t index = maker->last_ids[TABLE_FUNCTIONS];
    g_autofree char *file = g_strdup_printf("src/unit_%u.c", index / FUNCTIONS_PER_FILE);
    uint32_t line = 1 + index % FUNCTIONS_PER_FILE * LINES_PER_FUNCTION;
    struct function_record function = {.module = MODULE_PROGRAM, name, file, line};
    maker_add_function(maker, &function);
    return maker_add_stack(maker, caller, maker_add_location(maker, &function, line + 1));
}

/* Each new function is called by the latest one at some depth. */
static void add_functions(struct wide *wide)
{
    struct maker *maker = wide->maker;
    uint32_t latest[GREATEST_DEPTH + 1] = {STACK_WHOLE};
    latest[1] = add_callee(maker, latest[0], "worker_main");
    latest[2] = add_callee(maker, latest[1], "run_task");
    while (maker->last_ids[TABLE_FUNCTIONS] < maker->wanted_events / EVENTS_PER_FUNCTION) {
        uint32_t depth = LEAST_DEPTH + roll(maker, GREATEST_DEPTH - LEAST_DEPTH + 1);
        if (!latest[depth - 1])
            continue;
        g_autofree char *name = g_strdup_printf("step_%u", wide->stacks->len);
        latest[depth] = add_callee(maker, latest[depth - 1], name);
        g_array_append_val(wide->stacks, latest[depth]);
    }
}

/* So that the hottest functions are not also the first by name, nor all in one subtree. */
static void shuffle_stacks(struct wide *wide)
{
    uint32_t *stacks = &g_array_index(wide->stacks, uint32_t, 0);
    for (uint32_t i = 1; i < wide->stacks->len; i++) {
        uint32_t other = roll(wide->maker, i + 1);
        uint32_t stack = stacks[i];
        stacks[i] = stacks[other];
        stacks[other] = stack;
    }
}

/* Plans exactly one sample's worth of work. */
static void plan_step(void *context, struct thread *thread)
{
    struct wide *wide = context;
    struct maker *maker = wide->maker;
    bool is_touring = wide->toured_count < wide->stacks->len;
    uint32_t exits_to_come = maker->thread_count - wide->exit_count;
    if (!is_touring && maker->event_count + exits_to_come >= maker->wanted_events) {
        wide->exit_count++;
        return;
    }
    bool tours = is_touring && wide->sample_count++ % TOUR_INTERVAL == 0;
    uint32_t index = tours ? wide->toured_count++ : roll_skewed(maker, wide->stacks->len);
    uint32_t stack = g_array_index(wide->stacks, uint32_t, index);
    thread_plan(thread, (struct action){ACTION_WORK, stack, SAMPLE_NS});
}

void make_wide(struct maker *maker)
{
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(uint32_t));
    struct wide wide = {maker, stacks};
    struct machine *machine = machine_create(maker, &wide);
    add_functions(&wide);
    shuffle_stacks(&wide);
    for (uint32_t i = 0; i < maker->thread_count; i++) {
        struct thread *thread = machine_thread(machine, i);
        g_snprintf(thread->name, sizeof thread->name, "worker-%u", i);
        thread->make_plan = plan_step;
        machine_admit(machine, thread);
    }
    while (machine_step(machine))
        continue;
    machine_destroy(machine);
}
