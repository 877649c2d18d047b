/* An arm64 function takes its frame apart in plain instructions, so running any path from an
 * address to a return shows the rule there. A path that runs past a call that never returns has
 * lost the link register, and shows nothing. */
#include "symbols/unwind/frame_code.h"

#include "symbols/code/arm64.h"
#include "symbols/unwind/trial_state.h"

enum {
    /* These hold the work for one address to about 0.1 ms, and to far less as a rule. */
    OPERATION_BUDGET = 1024,
    PENDING_PATHS = 32,
    /* Linkers' stubs jump through these two, and so do compilers' indirect tail calls. */
    FIRST_STUB_REGISTER = 16,
    LAST_STUB_REGISTER = 17,
};

struct path {
    uint64_t address;
    struct trial_state state;
};

struct search {
    struct listing code;
    struct pair_map seen;
    struct path pending[PENDING_PATHS];
    size_t pending_count;
};

static bool leaves_function(const struct operation *operation)
{
    int8_t through = operation->first.base;
    if (operation->kind == OPERATION_RETURN)
        return through == REGISTER_RETURN_ADDRESS;
    return operation->kind == OPERATION_JUMP && !operation->destination &&
           through >= FIRST_STUB_REGISTER && through <= LAST_STUB_REGISTER;
}

static bool read_return(const struct trial_state *state, struct unwind_rule *rule)
{
    struct unwind_slots caller = {state->link, state->stack_pointer, state->frame_pointer};
    *rule = trial_rule(&caller, 0);
    return !(rule->flags & (RULE_STOP | RULE_INDIRECT)) && rule->anchor_offset >= 0 &&
           rule->return_offset <= 0;
}

/* A stub's jump is believed only after the link register has been loaded: a switch looks the same.
 */
static bool follow(struct search *search, struct path path, struct unwind_rule *rule)
{
    while (path.address && search->seen.count < OPERATION_BUDGET &&
           !pair_map_get(&search->seen, path.address, path.state.link)) {
        pair_map_set(&search->seen, path.address, path.state.link, true);
        struct operation operation = listing_decode(&search->code, path.address);
        if (leaves_function(&operation))
            return read_return(&path.state, rule) &&
                   (operation.kind == OPERATION_RETURN || !unwind_uses_link(*rule));
        trial_state_run(&path.state, &operation);
        if (operation.kind == OPERATION_BRANCH && search->pending_count < PENDING_PATHS)
            search->pending[search->pending_count++] =
                (struct path){operation.destination, path.state};
        path.address = operation.may_fall_through ? operation.next : operation.destination;
    }
    return false;
}

bool frame_code_rule(const struct elf_file *file, struct pair_map *stages, uint64_t address,
                     struct unwind_rule *rule)
{
    (void)stages;
    struct search search;
    if (!listing_init(&search.code, file, address))
        return false;
    search.seen = (struct pair_map){0};
    /* A return address less one is the last byte of its call, which is then run too. */
    search.pending[0] = (struct path){address - address % INSTRUCTION_BYTES, trial_state_start()};
    search.pending_count = 1;
    bool is_found = false;
    while (!is_found && search.pending_count > 0)
        is_found = follow(&search, search.pending[--search.pending_count], rule);
    pair_map_deinit(&search.seen);
    return is_found;
}

/* clang 14 describes only a function's body, and not its prologue or epilogue. glibc 2.36 describes
 * its lazy resolver without what the PLT has pushed, which puts the return address above the frame.
 */
bool frame_code_is_surer(uint64_t address, struct unwind_rule described)
{
    return !(described.flags & (RULE_STOP | RULE_SIGNAL)) &&
           (address % INSTRUCTION_BYTES == 0 || described.return_offset > 0);
}
