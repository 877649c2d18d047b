/* Instructions, reduced to the few that stack frames and waiting loops are made of. All others are
 * work. An arm64 instruction may be several operations, at the addresses of its bytes. */
#pragma once

#include "symbols/architecture.h"
#include "symbols/elf_file.h"

#define NO_REGISTER (-1)

enum operation_kind {
    OPERATION_WORK,
    OPERATION_NOTHING,
    OPERATION_PAUSE,
    OPERATION_MOVE,
    OPERATION_EXTEND_SIGN,
    OPERATION_TAKE_ADDRESS,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_AND,
    OPERATION_OR,
    OPERATION_XOR,
    OPERATION_SHIFT_LEFT,
    OPERATION_MULTIPLY,
    OPERATION_OTHER_ARITHMETIC,
    OPERATION_SET_IF,
    OPERATION_MOVE_IF,
    OPERATION_PUSH,
    OPERATION_POP,
    OPERATION_LEAVE,
    OPERATION_CALL,
    OPERATION_RETURN,
    OPERATION_JUMP,
    OPERATION_BRANCH,
    /* The atomic ones come last. Their first operand is the memory. */
    OPERATION_EXCHANGE,
    OPERATION_SET_BIT,
    OPERATION_COMPARE_EXCHANGE,
    OPERATION_FETCH_ADD,
    OPERATION_OTHER_ATOMIC,
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_NUMBER,
    OPERAND_REGISTER,
    OPERAND_MEMORY
};

enum {
    /* On arm64, the instruction pointer's number stands for a value in mid-instruction. */
    REGISTER_INTERMEDIATE = REGISTER_INSTRUCTION_POINTER,
    GENERAL_REGISTERS = REGISTER_INSTRUCTION_POINTER + IS_ARM64,
};

struct operand {
    uint8_t kind; /* enum operand_kind */
    uint8_t size;
    int8_t base; /* DWARF's number, or NO_REGISTER; also a register operand's own */
    int8_t index;
    uint8_t scale;
    bool is_high_byte;
    bool is_in_file;
    bool is_thread_local;
    int64_t number; /* or the displacement */
};

/* target = first OPERATOR second. A comparison has no target. */
struct operation {
    enum operation_kind kind;
    uint16_t mnemonic;
    uint8_t condition; /* as x86-64 numbers them */
    bool keeps_flags;
    bool may_fall_through;
    /* Of an atomic one: the register that gets the old value, and the one that is compared with it.
     */
    int8_t old_register;
    int8_t expected_register;
    uint64_t next;        /* the address after it; 0 if it does not decode */
    uint64_t destination; /* of a direct jump, branch or call, else 0 */
    struct operand target;
    struct operand first;
    struct operand second;
};

/* All that an operation does to memory and to the general registers, whatever its kind. */
struct effects {
    struct operand memory; /* OPERAND_NONE unless it is one place that the code names */
    bool stores;
    uint64_t written_registers; /* as bits */
};

enum {
    REMEMBERED_OPERATIONS = 256
};

/* One segment of a file, with the operations that were last decoded in it. */
struct listing {
    const struct elf_file *file;
    struct cursor bytes;
    uint64_t start;
    uint64_t addresses[REMEMBERED_OPERATIONS];
    struct operation operations[REMEMBERED_OPERATIONS];
};

/* False unless `address` is in code for this machine. */
bool listing_init(struct listing *code, const struct elf_file *file, uint64_t address);
struct operation listing_operation(struct listing *code, uint64_t address);
/* Empty outside the segment. */
struct cursor listing_bytes(const struct listing *code, uint64_t address);
/* False unless `address` is in a part of the file that is never written. */
bool listing_constant(const struct listing *code, uint64_t address, size_t size, uint64_t *number);

/* The rest is in a file for each architecture. */

/* What listing_operation remembers. */
struct operation listing_decode(const struct listing *code, uint64_t address);
struct effects listing_effects(const struct listing *code, uint64_t address);
/* Only `next`, `destination`, `may_fall_through` and whether it is a call, which takes less time.
 */
struct operation listing_decode_flow(const struct listing *code, uint64_t address);
/* A cheap test that lets a search pass over most addresses without decoding. */
bool listing_may_be_atomic_or_call(const struct listing *code, uint64_t address);
/* The address of the atomic instruction that ends at `address`, or 0. */
uint64_t listing_atomic_before(struct listing *code, uint64_t address);
/* Whether the bytes that end at `address` can be a call. */
bool listing_may_follow_call(struct listing *code, uint64_t address);

static inline bool operation_is_atomic(const struct operation *operation)
{
    return operation->kind >= OPERATION_EXCHANGE;
}
