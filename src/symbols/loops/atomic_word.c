#include "symbols/loops/atomic_word.h"

#include "symbols/loops/machine.h"

static bool overwrites_its_address(const struct operation *atomic)
{
    const struct operand *memory = &atomic->first;
    if (atomic->old_register != NO_REGISTER)
        return memory->base == atomic->old_register || memory->index == atomic->old_register;
    /* One on two words has its second operand in two registers. */
    return atomic->kind == OPERATION_OTHER_ATOMIC && atomic->second.kind == OPERAND_REGISTER &&
           atomic->second.size != memory->size;
}

static struct word_address word_of(const struct listing *code, const struct operation *atomic)
{
    /* On x86-64, a bit's number in a register may lie beyond the word. */
    if (!IS_ARM64 && atomic->kind == OPERATION_SET_BIT && atomic->second.kind == OPERAND_REGISTER)
        return (struct word_address){0};
    struct machine machine;
    machine_init(&machine, &atomic->next, 1);
    return value_as_word(machine_address_of(&machine, code, &atomic->first));
}

struct word_address atomic_word_near(struct listing *code, uint64_t address)
{
    uint64_t previous = listing_atomic_before(code, address);
    struct operation before = previous ? listing_operation(code, previous) : (struct operation){0};
    if (operation_is_atomic(&before))
        return overwrites_its_address(&before) ? (struct word_address){0} : word_of(code, &before);
    struct operation next = listing_operation(code, address);
    return operation_is_atomic(&next) ? word_of(code, &next) : (struct word_address){0};
}
