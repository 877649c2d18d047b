#include "symbols/loops/paths.h"

enum {
    /* A compare-and-swap loop of unoptimised C++ has some 130 instructions. */
    PATH_STEPS = 384,
    /* A waiting loop decides little. Each further choice may double the cost of ordinary code. */
    PATH_CHOICES = 7,
    /* Paths that part and meet again would otherwise multiply. */
    FORKS_AT_A_PLACE = 2,
};

static const struct turn *find_turn(const struct path *path, uint64_t place, unsigned *count)
{
    const struct turn *first = NULL;
    *count = 0;
    for (unsigned i = path->turn_count; i-- > 0;) {
        if (path->turns[i].place == place) {
            first = &path->turns[i];
            ++*count;
        }
    }
    return first;
}

static bool is_choice(const struct machine *machine, const struct operation *branch)
{
    return machine_can_branch(machine, branch, true) && machine_can_branch(machine, branch, false);
}

static bool take_turn(struct machine *machine, struct path *path, const struct operation *branch,
                      bool taken)
{
    if (path->turn_count == PATH_TURNS)
        return false;
    struct turn *turn = &path->turns[path->turn_count++];
    *turn = (struct turn){
        .place = machine_place(machine),
        .other_way = taken ? branch->next : branch->destination,
        .address = machine->address,
        .depth = machine->depth,
        .is_taken = taken,
        .is_choice = is_choice(machine, branch),
    };
    path->choices += turn->is_choice;
    machine_branch(machine, branch, taken);
    return path->choices <= PATH_CHOICES;
}

/* A path that comes to a branch again is in an inner loop. If that backs off, one round stands for
 * all of them; any other is work. */
static bool leave_inner_loop(struct machine *machine, struct path *path,
                             const struct operation *branch, const struct turn *first,
                             unsigned visits)
{
    return visits == 1 && machine->round.has_paused &&
           take_turn(machine, path, branch, !first->is_taken);
}

static bool may_step(struct search *search, struct path *path)
{
    return --search->budget >= 0 && path->steps++ < PATH_STEPS;
}

static bool follow(struct search *search, struct machine *machine, struct path *path);

static bool follow_copy(struct search *search, const struct machine *machine,
                        const struct path *path, const struct operation *branch, bool taken)
{
    struct machine machine_fork;
    struct path path_fork = *path;
    machine_copy(&machine_fork, machine);
    return take_turn(&machine_fork, &path_fork, branch, taken) &&
           follow(search, &machine_fork, &path_fork);
}

static enum verdict follow_branch(struct search *search, struct machine *machine, struct path *path,
                                  const struct operation *branch)
{
    unsigned visits = 0;
    const struct turn *first = find_turn(path, machine_place(machine), &visits);
    if (first)
        return leave_inner_loop(machine, path, branch, first, visits) ? PATH_GOES_ON : PATH_FAILS;
    bool taken = machine_can_branch(machine, branch, true);
    if (is_choice(machine, branch)) {
        uint8_t *forks = &search->forks[machine_place(machine) % SEARCH_BUCKETS];
        if (*forks == FORKS_AT_A_PLACE)
            return PATH_FAILS;
        ++*forks;
        bool is_backward = branch->destination < branch->next;
        if (follow_copy(search, machine, path, branch, is_backward))
            return PATH_ARRIVES;
        taken = !is_backward;
    }
    return take_turn(machine, path, branch, taken) ? PATH_GOES_ON : PATH_FAILS;
}

static bool follow(struct search *search, struct machine *machine, struct path *path)
{
    enum verdict verdict = PATH_GOES_ON;
    while (verdict == PATH_GOES_ON && may_step(search, path)) {
        struct operation next = listing_operation(search->code, machine->address);
        verdict = search->judge(search, machine, path, &next);
        if (verdict != PATH_GOES_ON)
            break;
        if (next.kind == OPERATION_BRANCH)
            verdict = follow_branch(search, machine, path, &next);
        else if (!machine_run(machine, search->code, &next))
            verdict = PATH_FAILS;
    }
    return verdict == PATH_ARRIVES;
}

bool paths_search(struct search *search, const struct machine *start)
{
    struct machine machine;
    struct path path = {0};
    machine_copy(&machine, start);
    return follow(search, &machine, &path);
}

/* In a loop that pauses, counters are not held to their values: they soon have all of them. */
static bool repeat_branch(struct machine *machine, const struct path *model, struct path *path,
                          const struct operation *branch, bool pauses)
{
    uint64_t place = machine_place(machine);
    unsigned visits = 0;
    const struct turn *turn = find_turn(path, place, &visits);
    if (turn)
        return leave_inner_loop(machine, path, branch, turn, visits);
    turn = find_turn(model, place, &visits);
    bool is_open = is_choice(machine, branch);
    bool may_count = pauses && machine->flags.is_counted;
    if (turn && (is_open || may_count))
        return take_turn(machine, path, branch, turn->is_taken);
    return !is_open && take_turn(machine, path, branch, machine_can_branch(machine, branch, true));
}

bool paths_repeat(struct search *search, struct machine *machine, const struct path *model,
                  struct path *path)
{
    uint64_t address = machine->address;
    uint64_t place = machine_place(machine);
    bool pauses = machine->round.has_paused;
    machine_begin_round(machine);
    *path = (struct path){0};
    while (may_step(search, path)) {
        struct operation next = listing_operation(search->code, machine->address);
        bool ran = next.kind == OPERATION_BRANCH
                       ? repeat_branch(machine, model, path, &next, pauses)
                       : machine_run(machine, search->code, &next);
        if (!ran || machine->has_guessed)
            return false;
        if (machine->address == address && machine_place(machine) == place)
            return true;
    }
    return false;
}
