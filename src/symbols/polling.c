/* A path from the sample back to itself is run twice more. Its first round starts in the middle of
 * things; the second and third show what every later one does. */
#include "symbols/polling.h"

#include "symbols/loops/atomic_word.h"
#include "symbols/loops/paths.h"

enum {
    /* Instructions for each search, which hold it to some 100 microseconds. */
    CYCLE_BUDGET = 2000,
    LOCK_BUDGET = 1000,
    /* Without a pause, a cycle that decides more is likelier to be a way around a loop's work. */
    UNPAUSED_CHOICES = 3,
    /* Beside a longer body, a loop's own tests get few of its samples unless it is idle. */
    SHORT_BODY_STEPS = 40,
    SHORT_BODY_BUDGET = 200,
    /* From the taking of a ticket to the wait for it, in unoptimised C++. */
    TICKET_REACH_BYTES = 512,
};

/* A waiting loop, after its third round. */
struct cycle {
    uint64_t address;
    uint64_t place;
    bool is_found;
    bool may_watch;
    uint32_t watched_loads;
    struct path path;
    struct machine machine;
};

static const struct load_site *first_load(const struct machine *machine, uint32_t loads)
{
    return &machine->loads[__builtin_ctz(loads)];
}

static const struct turn *choice_at(const struct path *path, uint64_t address)
{
    for (const struct turn *turn = path->turns; turn < path->turns + path->turn_count; turn++) {
        if (turn->is_choice && turn->address == address)
            return turn;
    }
    return NULL;
}

struct progress {
    unsigned steps;
    bool has_worked;
    bool has_called;
};

struct detour {
    struct listing *code;
    const struct path *cycle;
    const struct turn *from;
    int budget;
};

/* Unoptimised code makes a detour of such operations to hold the value of `a && b`. */
static bool is_bookkeeping(const struct operation *operation)
{
    const struct operand *target = &operation->target;
    if (operation->kind == OPERATION_MOVE)
        return target->kind == OPERAND_REGISTER || target->size == 1;
    return target->kind == OPERAND_NONE && operation->kind != OPERATION_WORK &&
           operation->kind != OPERATION_CALL;
}

static bool has_turn_at(const struct path *path, uint64_t address)
{
    for (unsigned i = 0; i < path->turn_count; i++) {
        if (path->turns[i].address == address)
            return true;
    }
    return false;
}

/* Whether the code at `address` does some work and soon comes back: to the same branch, as the body
 * of an inner loop does, or without a call to another. */
static bool rejoins(struct detour *detour, uint64_t address, struct progress progress)
{
    while (address && progress.steps++ < SHORT_BODY_STEPS && detour->budget-- > 0) {
        if (!progress.has_worked && has_turn_at(detour->cycle, address))
            return false;
        const struct turn *turn = choice_at(detour->cycle, address);
        if (turn)
            return turn == detour->from || !progress.has_called;
        struct operation next = listing_operation(detour->code, address);
        progress.has_worked |= !is_bookkeeping(&next);
        progress.has_called |= next.kind == OPERATION_CALL;
        if (next.kind == OPERATION_BRANCH && rejoins(detour, next.destination, progress))
            return true;
        address = next.may_fall_through ? next.next : next.destination;
    }
    return false;
}

/* A working loop has a cycle that does nothing if its work is conditional, or is in a function that
 * may return early. Samples in that cycle are then no sign that the work is being skipped. */
static bool may_skip_work(struct listing *code, const struct path *path)
{
    const struct turn *previous = NULL;
    for (const struct turn *turn = path->turns; turn < path->turns + path->turn_count; turn++) {
        if (!turn->is_choice)
            continue;
        struct detour detour = {code, path, turn, SHORT_BODY_BUDGET};
        if ((previous && previous->depth != turn->depth) ||
            rejoins(&detour, turn->other_way, (struct progress){0}))
            return true;
        previous = turn;
    }
    return false;
}

static bool is_exchange(enum operation_kind kind)
{
    return kind == OPERATION_EXCHANGE || kind == OPERATION_COMPARE_EXCHANGE ||
           kind == OPERATION_SET_BIT;
}

/* A waiting loop has at most one, and goes round because of its result. */
static bool atomics_only_try(const struct machine *machine)
{
    uint32_t atomics = machine->round.loads & machine->atomic_loads;
    if (!atomics)
        return true;
    return __builtin_popcount(atomics) == 1 && !machine->round.has_updated &&
           atomics & machine->round.tested_loads &&
           (machine->round.has_paused || is_exchange(first_load(machine, atomics)->kind));
}

static uint32_t watched_loads(const struct machine *machine)
{
    uint32_t watched = machine->round.loads & machine->round.tested_loads;
    return watched & machine->atomic_loads ? watched & machine->atomic_loads : watched;
}

/* A register that is pushed only to align the stack carries a value over for one round more. */
static bool has_settled(struct search *search, struct machine *machine, const struct path *path,
                        uint64_t previous_state)
{
    uint64_t state = machine_state(machine);
    struct path fourth;
    return state == previous_state ||
           (paths_repeat(search, machine, path, &fourth) && machine_state(machine) == state);
}

/* Runs the second and third rounds. */
static bool only_waits(struct search *search, struct machine *machine, const struct path *first,
                       struct path *third)
{
    struct path second;
    if (!paths_repeat(search, machine, first, &second))
        return false;
    uint64_t state = machine_state(machine);
    uint64_t effort = machine->round.effort;
    if (!paths_repeat(search, machine, &second, third) || machine->round.effort != effort ||
        !atomics_only_try(machine))
        return false;
    if (machine->round.has_paused)
        return true;
    if (!watched_loads(machine) || third->choices > UNPAUSED_CHOICES ||
        !has_settled(search, machine, third, state))
        return false;
    if (watched_loads(machine) & machine->atomic_loads)
        return true;
    if (third->choices <= 1 || !(watched_loads(machine) & machine->shared_loads))
        return third->choices == 1;
    ((struct cycle *)search->context)->may_watch = true;
    return !may_skip_work(search->code, third);
}

/* A cycle that watches nothing only backs off, so the search goes on for the one around it. */
static enum verdict judge_cycle(struct search *search, const struct machine *machine,
                                const struct path *path, const struct operation *next)
{
    (void)next;
    struct cycle *cycle = search->context;
    if (path->steps == 1 || machine->address != cycle->address ||
        machine_place(machine) != cycle->place)
        return PATH_GOES_ON;
    struct machine steady;
    struct path steady_path;
    machine_copy(&steady, machine);
    if (!(machine->load_count || machine->round.has_paused) ||
        !only_waits(search, &steady, path, &steady_path))
        return PATH_FAILS;
    cycle->is_found = true;
    cycle->watched_loads = watched_loads(&steady);
    cycle->path = steady_path;
    machine_copy(&cycle->machine, &steady);
    return cycle->watched_loads & steady.shared_loads || !steady.round.has_paused ? PATH_ARRIVES
                                                                                  : PATH_FAILS;
}

/* Whether its result is tested at once, to go straight back to the loop's one load. arm64 code may
 * reach one word through two registers, so that the addresses do not show it. */
static bool returns_to_load(struct listing *code, const struct operation *exchange,
                            const struct cycle *cycle)
{
    struct operation test = listing_operation(code, exchange->next);
    struct operation branch = listing_operation(code, test.next);
    if (test.first.base != exchange->old_register || branch.kind != OPERATION_BRANCH ||
        !cycle->watched_loads)
        return false;
    struct machine back;
    machine_copy(&back, &cycle->machine);
    back.address = branch.destination;
    return machine_place(&back) == first_load(&cycle->machine, cycle->watched_loads)->place;
}

static enum verdict judge_attempt(struct search *search, const struct machine *machine,
                                  const struct path *path, const struct operation *next)
{
    (void)path;
    const struct cycle *cycle = search->context;
    if (!operation_is_atomic(next))
        return PATH_GOES_ON;
    /* Unless it is an exchange, it has to be tested, as in glibc's spin lock. */
    if (!is_exchange(next->kind) &&
        listing_operation(search->code, next->next).kind != OPERATION_BRANCH)
        return PATH_FAILS;
    struct value word = machine_address_of(machine, search->code, &next->first);
    for (uint32_t loads = cycle->watched_loads; loads; loads &= loads - 1) {
        if (values_equal(word, first_load(&cycle->machine, loads)->address))
            return PATH_ARRIVES;
    }
    return returns_to_load(search->code, next, cycle) ? PATH_ARRIVES : PATH_FAILS;
}

static bool goes_on_to_try(struct listing *code, struct cycle *cycle)
{
    machine_begin_round(&cycle->machine);
    return paths_search(&(struct search){code, LOCK_BUDGET, judge_attempt, cycle}, &cycle->machine);
}

/* A barrier counts arrivals as tickets are taken, but does not wait for its count to come up. */
static enum verdict judge_ticket(struct search *search, const struct machine *machine,
                                 const struct path *path, const struct operation *next)
{
    (void)path;
    const struct cycle *cycle = search->context;
    if (next->kind != OPERATION_BRANCH || !choice_at(&cycle->path, machine->address))
        return PATH_GOES_ON;
    uint32_t ticket = machine->flags.sources & machine->atomic_loads;
    bool awaits_it = ticket && first_load(machine, ticket)->kind == OPERATION_FETCH_ADD &&
                     machine->flags.sources != ticket && condition_is_equality(next->condition);
    return awaits_it ? PATH_ARRIVES : PATH_FAILS;
}

/* A fetch-and-add, or a call that may lead to one. */
static bool may_take_ticket(struct listing *code, uint64_t address)
{
    if (!listing_may_be_atomic_or_call(code, address))
        return false;
    enum operation_kind kind = listing_operation(code, address).kind;
    return kind == OPERATION_FETCH_ADD || kind == OPERATION_CALL;
}

static bool waits_for_ticket(struct listing *code, struct cycle *cycle)
{
    const struct turn *test = cycle->path.turns;
    const struct turn *end = test + cycle->path.turn_count;
    while (test < end && !test->is_choice)
        test++;
    struct search search = {code, LOCK_BUDGET, judge_ticket, cycle};
    for (uint64_t back = 1; test < end && back < TICKET_REACH_BYTES; back++) {
        uint64_t start = test->address - back;
        if (!may_take_ticket(code, start))
            continue;
        struct machine machine;
        machine_init(&machine, &start, 1);
        if (paths_search(&search, &machine))
            return true;
    }
    return false;
}

/* Unknown if the loop watches several. */
static struct word_address watched_word(const struct cycle *cycle)
{
    struct word_address word = {0};
    const struct machine *machine = &cycle->machine;
    for (uint32_t loads = cycle->watched_loads; loads; loads &= loads - 1) {
        const struct load_site *load = first_load(machine, loads);
        if (!values_equal(load->address, first_load(machine, cycle->watched_loads)->address))
            return (struct word_address){0};
        word = value_as_word(load->address);
        if (!word.is_known)
            word = load->first_word;
    }
    return word;
}

struct polling polling_examine(const struct elf_file *file, const uint64_t *addresses, size_t count)
{
    struct listing code;
    if (count == 0 || !listing_init(&code, file, addresses[0]))
        return (struct polling){POLLING_NONE};

    struct machine machine;
    machine_init(&machine, addresses, count);
    struct cycle cycle;
    cycle.address = machine.address;
    cycle.place = machine_place(&machine);
    cycle.is_found = false;
    cycle.may_watch = false;
    bool arrived =
        paths_search(&(struct search){&code, CYCLE_BUDGET, judge_cycle, &cycle}, &machine);
    if (!cycle.is_found)
        return (struct polling){POLLING_NONE, atomic_word_near(&code, addresses[0]),
                                cycle.may_watch};

    bool locks = cycle.watched_loads & cycle.machine.atomic_loads ||
                 goes_on_to_try(&code, &cycle) || waits_for_ticket(&code, &cycle);
    /* A pausing loop that reads only the stack may be reading the limit of its count. */
    return (struct polling){locks ? POLLING_LOCKS : POLLING_WATCHES,
                            arrived ? watched_word(&cycle) : (struct word_address){0}};
}
