#include "symbols/loops/operation.h"

#include <Zydis/Zydis.h>

#include "symbols/cursor_extras.h"

static bool find_segment(const struct elf_file *file, uint64_t address, GElf_Phdr *segment)
{
    for (int index = 0; gelf_getphdr(file->elf, index, segment); index++) {
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

bool listing_init(struct listing *code, const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    if (file->header.e_machine != EM_X86_64 || !find_segment(file, address, &segment) ||
        !(segment.p_flags & PF_X))
        return false;
    code->file = file;
    code->start = segment.p_vaddr;
    code->bytes = cursor_slice(file->contents, segment.p_offset, segment.p_filesz);
    memset(code->addresses, 0, sizeof code->addresses);
    return true;
}

struct cursor listing_bytes(const struct listing *code, uint64_t address)
{
    return cursor_from(code->bytes, address - code->start);
}

bool listing_constant(const struct listing *code, uint64_t address, size_t size, uint64_t *number)
{
    GElf_Phdr segment;
    if (!find_segment(code->file, address, &segment) || segment.p_flags & PF_W)
        return false;
    *number = cursor_number_at(elf_file_bytes_at(code->file, address), 0, size);
    return true;
}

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

/* A function that needs r12 and up is no small helper of a waiting loop. */
static bool saves_many_registers(const ZydisDecodedInstruction *decoded,
                                 const struct operation *operation)
{
    enum {
        REGISTER_R12 = 12
    };
    return (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH || decoded->mnemonic == ZYDIS_MNEMONIC_POP) &&
           operation->first.kind == OPERAND_REGISTER && operation->first.base >= REGISTER_R12;
}

static enum operation_kind kind_of(const ZydisDecodedInstruction *decoded,
                                   const struct operation *operation)
{
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (decoded->mnemonic == ZYDIS_MNEMONIC_XCHG && operation->first.kind == OPERAND_MEMORY))
        return is_fence(operation) ? OPERATION_NOTHING
                                   : atomic_kind(decoded->mnemonic, &operation->first);
    if (saves_many_registers(decoded, operation))
        return OPERATION_WORK;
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

static struct operation decode(struct cursor bytes, uint64_t address)
{
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[3] = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, &context, bytes.position,
                                                    cursor_left(&bytes), &decoded)))
        return (struct operation){0};

    ZydisMnemonic mnemonic = decoded.mnemonic;
    struct operation operation = {
        .mnemonic = mnemonic,
        .condition = decoded.opcode & 0xf,
        .may_fall_through = mnemonic != ZYDIS_MNEMONIC_JMP && mnemonic != ZYDIS_MNEMONIC_RET &&
                            mnemonic != ZYDIS_MNEMONIC_UD2 && mnemonic != ZYDIS_MNEMONIC_INT3,
        .next = address + decoded.length,
    };
    bool has_three = decoded.operand_count_visible == 3;
    uint8_t count = has_three ? 3 : MIN(decoded.operand_count, 2);
    if (decoded.raw.imm[0].is_relative) {
        operation.destination = operation.next + (uint64_t)decoded.raw.imm[0].value.s;
    } else if (ZYAN_SUCCESS(
                   ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, count))) {
        if (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            operation.target = reduce_operand(&operands[0], operation.next);
        operation.first = reduce_operand(&operands[has_three], operation.next);
        operation.second = reduce_operand(&operands[has_three + 1], operation.next);
    }
    if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
        operation.second = (struct operand){.kind = OPERAND_NUMBER, .number = 1};
    operation.kind = kind_of(&decoded, &operation);
    return operation;
}

struct operation listing_operation(struct listing *code, uint64_t address)
{
    size_t place = address % REMEMBERED_OPERATIONS;
    if (address == 0 || code->addresses[place] != address) {
        code->addresses[place] = address;
        code->operations[place] = decode(listing_bytes(code, address), address);
    }
    return code->operations[place];
}
