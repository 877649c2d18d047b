#include "symbols/loops/machine.h"

enum {
    WORD_BYTES = 8,
    /* Unoptimised x86-64 code keeps its temporaries in the first three. */
    SCRATCH_REGISTERS = IS_ARM64 ? GENERAL_REGISTERS : 3,
    /* A function that pushes r12 and up is no small helper of a waiting loop. */
    FIRST_RARE_REGISTER = 12,
    /* A comparison that gives zero sets no other flag. */
    POSSIBLE_OUTCOMES = 0x5555 | 1 << OUTCOME_ZERO,
};

void machine_init(struct machine *machine, const uint64_t *addresses, size_t count)
{
    memset(machine, 0, offsetof(struct machine, loads));
    machine->address = addresses[0];
    machine->forgives_a_store = true;
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        machine->registers[number] = value_symbol(number + 1, WORD_BYTES, 0);
    machine->registers[REGISTER_STACK_POINTER].is_on_stack = true;
    machine->flags = value_symbol(mix(0, 0), WORD_BYTES, 0);
    for (size_t frame = MIN(count, MACHINE_CALLS / 2) - 1; frame > 0; frame--)
        machine->returns[machine->depth++] = addresses[frame] + 1;
}

void machine_copy(struct machine *copy, const struct machine *machine)
{
    memcpy(copy, machine, offsetof(struct machine, loads));
    memcpy(copy->loads, machine->loads, machine->load_count * sizeof *copy->loads);
    memcpy(copy->slots, machine->slots, machine->slot_count * sizeof *copy->slots);
}

void machine_begin_round(struct machine *machine)
{
    machine->round = (struct round){0};
    machine->forgives_a_store = false;
    machine->has_guessed = false;
}

uint64_t machine_place(const struct machine *machine)
{
    uint64_t place = machine->address;
    for (unsigned frame = 0; frame < machine->depth; frame++)
        place = mix(place, machine->returns[frame]);
    return place;
}

uint64_t machine_state(const struct machine *machine)
{
    uint64_t state = value_identity(machine->flags);
    for (unsigned number = 0; number < GENERAL_REGISTERS; number++)
        state = mix(state, value_identity(machine->registers[number]));
    for (unsigned i = 0; i < machine->slot_count; i++) {
        const struct stack_slot *slot = &machine->slots[i];
        state += mix(mix(slot->region, slot->offset), value_identity(slot->value));
    }
    return state;
}

struct value machine_address_of(const struct machine *machine, const struct listing *code,
                                const struct operand *memory)
{
    struct value address = value_number((uint64_t)memory->number);
    address.is_in_file = memory->is_in_file && code->file->header.e_type != ET_EXEC;
    if (memory->is_thread_local)
        address.base = mix(0, 1);
    if (memory->base != NO_REGISTER)
        address = value_add(address, machine->registers[memory->base]);
    if (memory->index != NO_REGISTER)
        return value_add(address, value_scale(machine->registers[memory->index], memory->scale));
    address.is_on_stack |= memory->base == REGISTER_FRAME_POINTER && memory->number < 0;
    return address;
}

static bool overlaps(const struct stack_slot *slot, uint64_t region, uint64_t offset, uint8_t size)
{
    return slot->region == region &&
           (offset - slot->offset < slot->size || slot->offset - offset < size);
}

static bool read_slot(const struct machine *machine, struct value address, uint8_t size,
                      struct value *value)
{
    uint64_t region = value_region(address);
    bool found = false;
    *value = value_symbol(address.offset, size, 0);
    for (const struct stack_slot *slot = machine->slots;
         slot < machine->slots + machine->slot_count; slot++) {
        if (!overlaps(slot, region, address.offset, size))
            continue;
        if (slot->offset == address.offset && slot->size >= size) {
            *value = value_truncate(slot->value, size);
            return true;
        }
        value->base += mix(slot->offset, value_identity(slot->value));
        value->sources |= slot->value.sources;
        found = true;
    }
    return found;
}

static bool write_slot(struct machine *machine, struct value address, uint8_t size,
                       struct value value)
{
    uint64_t region = value_region(address);
    for (unsigned i = machine->slot_count; i-- > 0;) {
        if (overlaps(&machine->slots[i], region, address.offset, size))
            machine->slots[i] = machine->slots[--machine->slot_count];
    }
    if (machine->slot_count == MACHINE_SLOTS)
        return false;
    machine->slots[machine->slot_count++] =
        (struct stack_slot){region, address.offset, size, value};
    return true;
}

/* Returns the load's bit. machine_run has made sure of room for it. */
static uint32_t note_load(struct machine *machine, struct value address, enum operation_kind kind)
{
    uint64_t place = machine_place(machine);
    unsigned index = 0;
    while (index < machine->load_count && machine->loads[index].place != place)
        index++;
    if (index == machine->load_count)
        machine->loads[machine->load_count++] =
            (struct load_site){.place = place, .kind = kind, .first_word = value_as_word(address)};
    machine->loads[index].address = address;

    uint32_t bit = UINT32_C(1) << index;
    bool is_atomic = kind != OPERATION_MOVE;
    machine->shared_loads &= ~bit;
    machine->shared_loads |= is_atomic || !address.is_on_stack ? bit : 0;
    machine->atomic_loads |= is_atomic ? bit : 0;
    machine->round.loads |= bit;
    machine->round.effort = mix(machine->round.effort, value_identity(address));
    return bit;
}

static struct value contents_of(struct value address, uint8_t size)
{
    return value_symbol(mix(value_identity(address), size), size, 0);
}

static struct value read_memory(struct machine *machine, const struct listing *code,
                                const struct operand *memory)
{
    struct value address = machine_address_of(machine, code, memory);
    struct value value;
    if (read_slot(machine, address, memory->size, &value))
        return value;
    uint64_t number = 0;
    if (!address.base && !address.index &&
        listing_constant(code, address.offset, memory->size, &number))
        return value_number(number);
    value = contents_of(address, memory->size);
    if (!memory->is_thread_local)
        value.sources = note_load(machine, address, OPERATION_MOVE);
    return value;
}

static struct value read_operand(struct machine *machine, const struct listing *code,
                                 const struct operand *operand)
{
    if (operand->kind == OPERAND_MEMORY)
        return read_memory(machine, code, operand);
    if (operand->kind != OPERAND_REGISTER)
        return value_number((uint64_t)operand->number);
    struct value value = machine->registers[operand->base];
    if (operand->is_high_byte)
        return value_symbol(mix(value_identity(value), 0), 1, value.sources);
    return value_truncate(value, operand->size);
}

/* The rest of a register is taken to be cleared by a write to its low bytes. */
static bool write_operand(struct machine *machine, const struct listing *code,
                          const struct operand *operand, struct value value)
{
    value = value_truncate(value, operand->size);
    if (operand->kind == OPERAND_REGISTER)
        machine->registers[operand->base] = value;
    if (operand->kind != OPERAND_MEMORY)
        return !operand->is_high_byte;
    struct value address = machine_address_of(machine, code, operand);
    if (address.is_on_stack)
        return write_slot(machine, address, operand->size, value);
    bool is_forgiven = machine->forgives_a_store && address.base && operand->number == 0 &&
                       operand->index == NO_REGISTER && operand->base < SCRATCH_REGISTERS;
    machine->forgives_a_store = false;
    return is_forgiven;
}

static struct value move_stack(struct machine *machine, int64_t bytes)
{
    struct value *top = &machine->registers[REGISTER_STACK_POINTER];
    top->offset += (uint64_t)bytes;
    top->is_on_stack = true;
    return *top;
}

static struct value pop(struct machine *machine)
{
    struct value top = machine->registers[REGISTER_STACK_POINTER];
    struct value value;
    move_stack(machine, WORD_BYTES);
    return read_slot(machine, top, WORD_BYTES, &value) ? value : contents_of(top, WORD_BYTES);
}

static void set_flags(struct machine *machine, struct value flags)
{
    bool shows_failure = flags.sources & machine->failed_swap ||
                         (flags.base && flags.base == machine->failure_flags);
    machine->flags = shows_failure ? value_number(0) : flags;
    machine->flags.sources = flags.sources;
    if (shows_failure) {
        machine->failed_swap = 0;
        machine->failure_flags = flags.base;
    }
}

static bool run_arithmetic(struct machine *machine, const struct listing *code,
                           const struct operation *operation)
{
    uint8_t size = operation->first.size;
    struct value first = read_operand(machine, code, &operation->first);
    struct value second = value_truncate(read_operand(machine, code, &operation->second), size);
    struct value result = value_truncate(value_compute(operation, first, second), size);
    result.is_counted |= operation->kind == OPERATION_ADD || operation->kind == OPERATION_SUBTRACT;
    if (operation->kind == OPERATION_MULTIPLY)
        machine->round.effort = mix(machine->round.effort, value_identity(result));
    if (!operation->keeps_flags)
        set_flags(machine, operation->kind == OPERATION_SUBTRACT
                               ? flags_of_comparison(first, second, size)
                               : flags_of_comparison(result, value_number(0), size));
    return write_operand(machine, code, &operation->target, result);
}

static bool run_conditional(struct machine *machine, const struct listing *code,
                            const struct operation *operation)
{
    bool is_move = operation->kind == OPERATION_MOVE_IF;
    struct value no = is_move ? read_operand(machine, code, &operation->first) : value_number(0);
    struct value yes = is_move ? read_operand(machine, code, &operation->second) : value_number(1);
    struct value result = machine_can_branch(machine, operation, true) ? yes : no;
    if (!value_is_number(machine->flags)) {
        uint64_t choice = mix(value_identity(machine->flags), operation->condition);
        result = value_symbol(mix(choice, mix(value_identity(no), value_identity(yes))),
                              operation->first.size, no.sources | yes.sources);
    }
    result.sources |= machine->flags.sources;
    return write_operand(machine, code, &operation->target, result);
}

static bool comes_from_memory(const struct machine *machine, struct value value,
                              struct value address)
{
    for (unsigned index = 0; index < machine->load_count; index++) {
        if (value.sources >> index & 1 && values_equal(machine->loads[index].address, address))
            return true;
    }
    return value.sources & machine->shared_loads;
}

/* It always fails, or the thread would not be waiting. A lock is asked for with fixed values, at
 * most after a look at it; an update builds on what it has read. */
static void run_compare_exchange(struct machine *machine, struct value address,
                                 struct value expected, struct value desired, struct value old)
{
    machine->round.has_updated |=
        comes_from_memory(machine, desired, address) || expected.sources & old.sources ||
        (comes_from_memory(machine, expected, address) && !value_is_number(desired));
    machine->failed_swap = old.sources;
}

static bool run_atomic(struct machine *machine, const struct listing *code,
                       const struct operation *operation)
{
    struct value address = machine_address_of(machine, code, &operation->first);
    struct value given = read_operand(machine, code, &operation->second);
    struct value old =
        value_symbol(mix(value_identity(address), machine->address), operation->first.size, 0);
    old.sources = note_load(machine, address, operation->kind);
    machine->round.fact_count = 0;
    if (operation->kind == OPERATION_COMPARE_EXCHANGE) {
        int8_t expected = operation->expected_register;
        run_compare_exchange(
            machine, address,
            expected == NO_REGISTER ? value_number(0) : machine->registers[expected], given, old);
    }
    if (!operation->keeps_flags)
        set_flags(machine, old);
    if (operation->old_register != NO_REGISTER)
        machine->registers[operation->old_register] = old;
    return !operation->second.is_high_byte;
}

/* rustc puts a trap between a jump and its cases. */
static uint64_t first_case(const struct listing *code, const struct operation *jump)
{
    enum {
        TRAP = 0x0b0f,
        TRAP_BYTES = 2
    };
    struct cursor bytes = listing_bytes(code, jump->next);
    return jump->next + (cursor_number(&bytes, TRAP_BYTES) == TRAP ? TRAP_BYTES : 0);
}

static bool run_indirect_jump(struct machine *machine, const struct listing *code,
                              const struct operation *jump)
{
    /* A linker's stub, or a virtual call. */
    if (jump->first.kind == OPERAND_MEMORY && jump->first.index == NO_REGISTER)
        return false;
    struct value destination = read_operand(machine, code, &jump->first);
    bool is_known = !destination.base && !destination.index;
    machine->address = is_known ? destination.offset : first_case(code, jump);
    machine->has_guessed |= !is_known;
    return true;
}

static bool run_transfer(struct machine *machine, const struct listing *code,
                         const struct operation *operation)
{
    if (operation->kind == OPERATION_RETURN) {
        if (machine->depth == 0)
            return false;
        move_stack(machine, CALL_PUSHES_BYTES);
        machine->address = machine->returns[--machine->depth];
        return true;
    }
    if (operation->kind == OPERATION_CALL) {
        if (!operation->destination || machine->depth == MACHINE_CALLS)
            return false;
        move_stack(machine, -CALL_PUSHES_BYTES);
        machine->returns[machine->depth++] = operation->next;
    }
    if (!operation->destination)
        return run_indirect_jump(machine, code, operation);
    machine->address = operation->destination;
    return true;
}

static bool is_rare_register(const struct operand *operand)
{
    return operand->kind == OPERAND_REGISTER && operand->base >= FIRST_RARE_REGISTER;
}

static bool run_in_line(struct machine *machine, const struct listing *code,
                        const struct operation *operation)
{
    const struct operand *target = &operation->target;
    const struct operand *source = &operation->second;
    switch (operation->kind) {
    case OPERATION_WORK:
        return false;
    case OPERATION_NOTHING:
        return true;
    case OPERATION_PAUSE:
        machine->round.has_paused = true;
        machine->round.fact_count = 0;
        return true;
    case OPERATION_MOVE:
        return write_operand(machine, code, target, read_operand(machine, code, source));
    case OPERATION_EXTEND_SIGN:
        return write_operand(machine, code, target,
                             value_extend_sign(read_operand(machine, code, source), source->size));
    case OPERATION_TAKE_ADDRESS:
        return write_operand(machine, code, target, machine_address_of(machine, code, source));
    case OPERATION_SET_IF:
    case OPERATION_MOVE_IF:
        return run_conditional(machine, code, operation);
    case OPERATION_PUSH: {
        struct value value = read_operand(machine, code, &operation->first);
        return !is_rare_register(&operation->first) &&
               write_slot(machine, move_stack(machine, -WORD_BYTES), WORD_BYTES, value);
    }
    case OPERATION_POP:
        return !is_rare_register(target) && write_operand(machine, code, target, pop(machine));
    case OPERATION_LEAVE:
        machine->registers[REGISTER_STACK_POINTER] = machine->registers[REGISTER_FRAME_POINTER];
        machine->registers[REGISTER_FRAME_POINTER] = pop(machine);
        return true;
    default:
        return operation_is_atomic(operation) ? run_atomic(machine, code, operation)
                                              : run_arithmetic(machine, code, operation);
    }
}

bool machine_run(struct machine *machine, const struct listing *code,
                 const struct operation *operation)
{
    if (machine->load_count == MACHINE_LOADS)
        return false;
    enum operation_kind kind = operation->kind;
    if (kind == OPERATION_CALL || kind == OPERATION_RETURN || kind == OPERATION_JUMP)
        return run_transfer(machine, code, operation);
    bool ran = run_in_line(machine, code, operation);
    machine->address = operation->next;
    return ran;
}

static uint16_t outcomes_left(const struct machine *machine, const struct operation *branch,
                              bool taken)
{
    uint16_t outcomes = outcomes_meeting(branch->condition ^ !taken) & POSSIBLE_OUTCOMES;
    if (value_is_number(machine->flags))
        return outcomes & 1U << machine->flags.offset;
    for (unsigned i = 0; i < machine->round.fact_count; i++) {
        if (machine->round.facts[i].flags == machine->flags.base)
            outcomes &= machine->round.facts[i].outcomes;
    }
    return outcomes;
}

bool machine_can_branch(const struct machine *machine, const struct operation *branch, bool taken)
{
    return outcomes_left(machine, branch, taken) != 0;
}

void machine_branch(struct machine *machine, const struct operation *branch, bool taken)
{
    struct round *round = &machine->round;
    uint16_t outcomes = outcomes_left(machine, branch, taken);
    if (outcomes && !value_is_number(machine->flags) && round->fact_count < MACHINE_FACTS)
        round->facts[round->fact_count++] = (struct fact){machine->flags.base, outcomes};
    round->tested_loads |= machine->flags.sources;
    machine->address = taken ? branch->destination : branch->next;
}
