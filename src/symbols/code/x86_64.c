/* Decodes x86-64 instructions into operations. */
#include <Zydis/Zydis.h>

#include "symbols/code/operation.h"
#include "symbols/cursor_extras.h"

enum {
    LOCK_PREFIX = 0xf0,
    CALL_OPCODE = 0xe8,
    EXCHANGE_OPCODE = 0x87, /* and one less for a byte */
    REGISTER_ACCUMULATOR = 0,
    LONGEST_INSTRUCTION_BYTES = 15,
    LONGEST_CALL_BYTES = 7, /* without prefixes */
    /* Decoding that begins inside an instruction nearly always falls into step within 20 bytes. */
    RUN_UP_BYTES = 48,
    RUN_UPS = 4,
};

static int8_t register_number(ZydisRegister name)
{
    static const int8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    return dwarf_numbers[whole - ZYDIS_REGISTER_RAX];
}

static struct operand reduce_operand(const ZydisDecodedOperand *from, uint64_t next)
{
    struct operand operand = {.size = from->size / 8, .base = NO_REGISTER, .index = NO_REGISTER};
    if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        operand.kind = OPERAND_NUMBER;
        operand.number = from->imm.value.s;
    } else if (from->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        operand.base = register_number(from->reg.value);
        operand.kind = operand.base == NO_REGISTER ? OPERAND_NONE : OPERAND_REGISTER;
        operand.is_high_byte =
            from->reg.value >= ZYDIS_REGISTER_AH && from->reg.value <= ZYDIS_REGISTER_BH;
    } else if (from->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        operand.kind = OPERAND_MEMORY;
        operand.base = register_number(from->mem.base);
        operand.index = register_number(from->mem.index);
        operand.scale = from->mem.scale;
        operand.is_in_file = from->mem.base == ZYDIS_REGISTER_RIP;
        operand.is_thread_local =
            from->mem.segment == ZYDIS_REGISTER_FS || from->mem.segment == ZYDIS_REGISTER_GS;
        operand.number =
            (int64_t)((uint64_t)from->mem.disp.value + (operand.is_in_file ? next : 0));
    }
    return operand;
}

static const uint8_t plain_kinds[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    [ZYDIS_MNEMONIC_NOP] = OPERATION_NOTHING,
    [ZYDIS_MNEMONIC_ENDBR64] = OPERATION_NOTHING,
    [ZYDIS_MNEMONIC_LFENCE] = OPERATION_NOTHING,
    [ZYDIS_MNEMONIC_MFENCE] = OPERATION_NOTHING,
    [ZYDIS_MNEMONIC_SFENCE] = OPERATION_NOTHING,
    [ZYDIS_MNEMONIC_PAUSE] = OPERATION_PAUSE,
    [ZYDIS_MNEMONIC_MOV] = OPERATION_MOVE,
    [ZYDIS_MNEMONIC_MOVZX] = OPERATION_MOVE,
    [ZYDIS_MNEMONIC_MOVSX] = OPERATION_EXTEND_SIGN,
    [ZYDIS_MNEMONIC_MOVSXD] = OPERATION_EXTEND_SIGN,
    [ZYDIS_MNEMONIC_CWDE] = OPERATION_EXTEND_SIGN,
    [ZYDIS_MNEMONIC_CDQE] = OPERATION_EXTEND_SIGN,
    [ZYDIS_MNEMONIC_LEA] = OPERATION_TAKE_ADDRESS,
    [ZYDIS_MNEMONIC_ADD] = OPERATION_ADD,
    [ZYDIS_MNEMONIC_INC] = OPERATION_ADD,
    [ZYDIS_MNEMONIC_SUB] = OPERATION_SUBTRACT,
    [ZYDIS_MNEMONIC_DEC] = OPERATION_SUBTRACT,
    [ZYDIS_MNEMONIC_CMP] = OPERATION_SUBTRACT,
    [ZYDIS_MNEMONIC_AND] = OPERATION_AND,
    [ZYDIS_MNEMONIC_TEST] = OPERATION_AND,
    [ZYDIS_MNEMONIC_OR] = OPERATION_OR,
    [ZYDIS_MNEMONIC_XOR] = OPERATION_XOR,
    [ZYDIS_MNEMONIC_SHL] = OPERATION_SHIFT_LEFT,
    [ZYDIS_MNEMONIC_IMUL] = OPERATION_MULTIPLY,
    [ZYDIS_MNEMONIC_SHR] = OPERATION_OTHER_ARITHMETIC,
    [ZYDIS_MNEMONIC_SAR] = OPERATION_OTHER_ARITHMETIC,
    [ZYDIS_MNEMONIC_NEG] = OPERATION_OTHER_ARITHMETIC,
    [ZYDIS_MNEMONIC_NOT] = OPERATION_OTHER_ARITHMETIC,
    [ZYDIS_MNEMONIC_BT] = OPERATION_OTHER_ARITHMETIC,
    [ZYDIS_MNEMONIC_PUSH] = OPERATION_PUSH,
    [ZYDIS_MNEMONIC_POP] = OPERATION_POP,
    [ZYDIS_MNEMONIC_LEAVE] = OPERATION_LEAVE,
    [ZYDIS_MNEMONIC_CALL] = OPERATION_CALL,
    [ZYDIS_MNEMONIC_RET] = OPERATION_RETURN,
    [ZYDIS_MNEMONIC_JMP] = OPERATION_JUMP,
};

static enum operation_kind atomic_kind(ZydisMnemonic mnemonic, const struct operand *memory)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_XCHG:
        return OPERATION_EXCHANGE;
    case ZYDIS_MNEMONIC_BTS:
        return OPERATION_SET_BIT;
    case ZYDIS_MNEMONIC_CMPXCHG:
        return OPERATION_COMPARE_EXCHANGE;
    case ZYDIS_MNEMONIC_XADD:
        return OPERATION_FETCH_ADD;
    default:
        return memory->kind == OPERAND_MEMORY ? OPERATION_OTHER_ATOMIC : OPERATION_WORK;
    }
}

/* Compilers make a fence by adding nothing to the stack, atomically. */
static bool is_fence(const struct operation *operation)
{
    return operation->first.base == REGISTER_STACK_POINTER &&
           operation->second.kind == OPERAND_NUMBER && operation->second.number == 0;
}

static void find_atomic_registers(struct operation *operation)
{
    operation->old_register = NO_REGISTER;
    operation->expected_register = REGISTER_ACCUMULATOR;
    if (operation->kind == OPERATION_COMPARE_EXCHANGE)
        operation->old_register = REGISTER_ACCUMULATOR;
    else if (operation->kind == OPERATION_EXCHANGE || operation->kind == OPERATION_FETCH_ADD)
        operation->old_register = operation->second.base;
}

static enum operation_kind kind_of(const ZydisDecodedInstruction *decoded,
                                   const struct operation *operation)
{
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (decoded->mnemonic == ZYDIS_MNEMONIC_XCHG && operation->first.kind == OPERAND_MEMORY))
        return is_fence(operation) ? OPERATION_NOTHING
                                   : atomic_kind(decoded->mnemonic, &operation->first);
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        /* The others count in a register, or begin a transaction. */
        return decoded->opcode >> 4 == 7 || decoded->opcode >> 4 == 8 ? OPERATION_BRANCH
                                                                      : OPERATION_WORK;
    case ZYDIS_CATEGORY_SETCC:
        return OPERATION_SET_IF;
    case ZYDIS_CATEGORY_CMOV:
        return OPERATION_MOVE_IF;
    default:
        if (decoded->mnemonic == ZYDIS_MNEMONIC_IMUL && decoded->operand_count_visible == 1)
            return OPERATION_WORK;
        return plain_kinds[decoded->mnemonic];
    }
}

struct instruction {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
};

static bool read_instruction(struct instruction *instruction, const struct listing *code,
                             uint64_t address)
{
    struct cursor bytes = listing_bytes(code, address);
    ZydisDecoderInit(&instruction->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&instruction->decoder, &instruction->context,
                                                      bytes.position, cursor_left(&bytes),
                                                      &instruction->decoded));
}

static bool read_operands(const struct instruction *instruction, ZydisDecodedOperand *operands,
                          uint8_t count)
{
    return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&instruction->decoder, &instruction->context,
                                                   &instruction->decoded, operands, count));
}

static struct operation flow_of(const ZydisDecodedInstruction *decoded, uint64_t address)
{
    ZydisMnemonic mnemonic = decoded->mnemonic;
    struct operation operation = {
        .kind = mnemonic == ZYDIS_MNEMONIC_CALL ? OPERATION_CALL : OPERATION_WORK,
        .mnemonic = mnemonic,
        .condition = decoded->opcode & 0xf,
        .keeps_flags = mnemonic == ZYDIS_MNEMONIC_XCHG,
        .may_fall_through = mnemonic != ZYDIS_MNEMONIC_JMP && mnemonic != ZYDIS_MNEMONIC_RET &&
                            mnemonic != ZYDIS_MNEMONIC_UD2 && mnemonic != ZYDIS_MNEMONIC_INT3,
        .next = address + decoded->length,
    };
    if (decoded->raw.imm[0].is_relative)
        operation.destination = operation.next + (uint64_t)decoded->raw.imm[0].value.s;
    return operation;
}

struct operation listing_decode_flow(const struct listing *code, uint64_t address)
{
    struct instruction instruction;
    return read_instruction(&instruction, code, address) ? flow_of(&instruction.decoded, address)
                                                         : (struct operation){0};
}

struct operation listing_decode(const struct listing *code, uint64_t address)
{
    struct instruction instruction;
    if (!read_instruction(&instruction, code, address))
        return (struct operation){0};

    const ZydisDecodedInstruction *decoded = &instruction.decoded;
    struct operation operation = flow_of(decoded, address);
    ZydisDecodedOperand operands[3] = {0};
    bool has_three = decoded->operand_count_visible == 3;
    if (!decoded->raw.imm[0].is_relative &&
        read_operands(&instruction, operands, has_three ? 3 : MIN(decoded->operand_count, 2))) {
        if (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            operation.target = reduce_operand(&operands[0], operation.next);
        operation.first = reduce_operand(&operands[has_three], operation.next);
        operation.second = reduce_operand(&operands[has_three + 1], operation.next);
    }
    if (decoded->mnemonic == ZYDIS_MNEMONIC_INC || decoded->mnemonic == ZYDIS_MNEMONIC_DEC)
        operation.second = (struct operand){.kind = OPERAND_NUMBER, .number = 1};
    operation.kind = kind_of(decoded, &operation);
    find_atomic_registers(&operation);
    return operation;
}

/* Padding and prefetches name memory that they do not wait for, and a bit's number may lie beyond
 * the word that is named. */
static bool uses_named_memory(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands)
{
    ZydisInstructionCategory category = decoded->meta.category;
    return category != ZYDIS_CATEGORY_WIDENOP && category != ZYDIS_CATEGORY_PREFETCH &&
           decoded->address_width == 64 &&
           !(category == ZYDIS_CATEGORY_BITBYTE && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER);
}

struct effects listing_effects(const struct listing *code, uint64_t address)
{
    struct instruction instruction;
    const ZydisDecodedInstruction *decoded = &instruction.decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    if (!read_instruction(&instruction, code, address) ||
        !read_operands(&instruction, operands, decoded->operand_count))
        return (struct effects){.written_registers = UINT64_MAX};

    struct effects effects = {0};
    for (unsigned i = 0; i < decoded->operand_count; i++) {
        struct operand operand = reduce_operand(&operands[i], address + decoded->length);
        bool is_written = operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (operand.kind == OPERAND_REGISTER && is_written)
            effects.written_registers |= UINT64_C(1) << operand.base;
        if (operand.kind == OPERAND_MEMORY && operands[i].mem.type == ZYDIS_MEMOP_TYPE_MEM &&
            i < decoded->operand_count_visible && uses_named_memory(decoded, operands)) {
            effects.memory = operand;
            effects.stores = is_written;
        }
    }
    return effects;
}

bool listing_may_be_atomic_or_call(const struct listing *code, uint64_t address)
{
    uint64_t byte = cursor_number_at(listing_bytes(code, address), 0, 1);
    return byte == LOCK_PREFIX || byte == CALL_OPCODE;
}

/* A cheap test that spares most code the run-ups. */
static bool may_follow_atomic(struct listing *code, uint64_t address)
{
    for (uint64_t start = address - LONGEST_INSTRUCTION_BYTES; start != address; start++) {
        struct cursor bytes = listing_bytes(code, start);
        uint64_t byte = cursor_number(&bytes, 1);
        if (byte != LOCK_PREFIX && (byte | 1) != EXCHANGE_OPCODE)
            continue;
        struct operation operation = listing_operation(code, start);
        if (operation_is_atomic(&operation) && operation.next == address)
            return true;
    }
    return false;
}

/* Where the instruction that ends at `address` begins, when decoding from `start`; else 0. */
static uint64_t run_up(struct listing *code, uint64_t start, uint64_t address)
{
    while (start < address) {
        uint64_t next = listing_operation(code, start).next;
        if (next == address)
            return start;
        start = next ? next : start + 1;
    }
    return 0;
}

/* The last bytes of one instruction may look like a prefix of the next, or like a whole one, so
 * several run-ups have to agree. 0 if they do not. */
static uint64_t previous_instruction(struct listing *code, uint64_t address)
{
    uint64_t start = address - MIN(RUN_UP_BYTES, address - code->start);
    uint64_t previous = run_up(code, start, address);
    for (unsigned shift = 1; shift < RUN_UPS && start > code->start; shift++) {
        if (run_up(code, start + shift, address) != previous)
            return 0;
    }
    return previous;
}

uint64_t listing_atomic_before(struct listing *code, uint64_t address)
{
    return may_follow_atomic(code, address) ? previous_instruction(code, address) : 0;
}

bool listing_may_follow_call(struct listing *code, uint64_t address)
{
    for (uint64_t size = 2; size <= LONGEST_CALL_BYTES; size++) {
        struct operation call = listing_operation(code, address - size);
        if (call.kind == OPERATION_CALL && call.next == address &&
            (!call.destination || elf_file_is_code(code->file, call.destination)))
            return true;
    }
    return false;
}
