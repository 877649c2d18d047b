/* The frame pointer is followed only where the function has set it up itself, so that no caller is
 * skipped. */
#include "symbols/unwind/frame_code.h"

#include <Zydis/Zydis.h>

#include "base/cleanup.h"
#include "symbols/code/operation.h"
#include "symbols/unwind/binary.h"

#define PUSH_FRAME_POINTER 0x55
#define SET_FRAME_POINTER "\x48\x89\xe5"

enum {
    /* Few functions are longer. */
    PROLOGUE_REACH_BYTES = 32 * 1024,
    /* gcc schedules a few instructions between the push and the move. */
    PROLOGUE_BYTES = 32,
    /* These hold the work for one address to about a millisecond, and to far less as a rule. */
    BUDGET_FROM_PROLOGUES = 8192,
    BUDGET_AHEAD = 512,
    PENDING_PATHS = 256,
};

enum effect {
    EFFECT_NONE,
    EFFECT_PUSHES_FRAME_POINTER,
    EFFECT_SETS_FRAME_POINTER,
    EFFECT_POPS_FRAME_POINTER,
    EFFECT_LEAVES,
    EFFECT_SPOILS_FRAME_POINTER,
    EFFECT_MOVES_STACK,
    EFFECT_CALLS,
    EFFECT_RETURNS,
};

struct step {
    enum effect effect;
    uint64_t next;   /* 0 if it does not go on */
    uint64_t target; /* of a direct jump or call, else 0 */
};

/* How far a function has come, before an instruction. */
enum stage {
    STAGE_UNKNOWN,
    STAGE_ENTERED,
    STAGE_PUSHED,
    STAGE_FRAMED,
    STAGE_CALLING, /* framed, at the last byte of a call */
    STAGE_LEFT,
};

/* What the paths from an instruction come to, as bits. */
enum outlook {
    MEETS_BARE_STACK = 1 << 0, /* a return or a prologue, with the stack as it is now */
    MEETS_NO_FRAME = 1 << 1,   /* the same, whatever became of the stack */
    MEETS_POP = 1 << 2,
    MEETS_LEAVE = 1 << 3,
    MEETS_FRAMED_CODE = 1 << 4,
};

struct paths {
    struct path {
        uint64_t address;
        unsigned state;
    } pending[PENDING_PATHS];
    size_t count;
};

static void add_path(struct paths *paths, uint64_t address, unsigned state)
{
    if (address && paths->count < PENDING_PATHS)
        paths->pending[paths->count++] = (struct path){address, state};
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool writes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                   ZydisRegister name)
{
    for (const ZydisDecodedOperand *it = operands; it < operands + decoded->operand_count; it++) {
        if (it->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, it->reg.value) == name)
            return true;
    }
    return false;
}

static enum effect effect_of(const ZydisDecodedInstruction *decoded,
                             const ZydisDecodedOperand *operands)
{
    ZydisMnemonic mnemonic = decoded->mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_CALL)
        return EFFECT_CALLS;
    if (mnemonic == ZYDIS_MNEMONIC_RET)
        return EFFECT_RETURNS;
    if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
        return EFFECT_LEAVES;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH && is_register(operands, ZYDIS_REGISTER_RBP))
        return EFFECT_PUSHES_FRAME_POINTER;
    if (mnemonic == ZYDIS_MNEMONIC_POP && is_register(operands, ZYDIS_REGISTER_RBP))
        return EFFECT_POPS_FRAME_POINTER;
    if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(operands, ZYDIS_REGISTER_RBP) &&
        is_register(operands + 1, ZYDIS_REGISTER_RSP))
        return EFFECT_SETS_FRAME_POINTER;
    if (writes(decoded, operands, ZYDIS_REGISTER_RBP))
        return EFFECT_SPOILS_FRAME_POINTER;
    return writes(decoded, operands, ZYDIS_REGISTER_RSP) ? EFFECT_MOVES_STACK : EFFECT_NONE;
}

/* What does not decode goes nowhere. */
static struct step step_at(const struct elf_file *file, uint64_t address)
{
    struct cursor code = elf_file_bytes_at(file, address);
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.position, cursor_left(&code), &decoded,
                                             operands)))
        return (struct step){0};

    struct step step = {effect_of(&decoded, operands), address + decoded.length};
    if (decoded.raw.imm[0].is_relative)
        step.target = step.next + (uint64_t)decoded.raw.imm[0].value.s;
    ZydisMnemonic mnemonic = decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_RET ||
        mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
        mnemonic == ZYDIS_MNEMONIC_HLT)
        step.next = 0;
    return step;
}

static void add_successors(struct paths *paths, struct step step, unsigned state)
{
    if (step.effect != EFFECT_CALLS)
        add_path(paths, step.target, state);
    add_path(paths, step.next, state);
}

static enum stage stage_after(enum stage stage, enum effect effect)
{
    if (stage == STAGE_ENTERED)
        return effect == EFFECT_PUSHES_FRAME_POINTER ? STAGE_PUSHED : STAGE_UNKNOWN;
    if (effect == EFFECT_NONE)
        return stage;
    if (stage == STAGE_PUSHED && effect == EFFECT_SETS_FRAME_POINTER)
        return STAGE_FRAMED;
    if (stage != STAGE_FRAMED)
        return STAGE_UNKNOWN;
    if (effect == EFFECT_LEAVES || effect == EFFECT_POPS_FRAME_POINTER)
        return STAGE_LEFT;
    return effect == EFFECT_MOVES_STACK || effect == EFFECT_CALLS ? STAGE_FRAMED : STAGE_UNKNOWN;
}

/* Whether a push at `address` is followed, in a straight line, by the move. */
static bool is_prologue(const struct elf_file *file, uint64_t address)
{
    enum stage stage = STAGE_ENTERED;
    for (uint64_t at = address; stage != STAGE_UNKNOWN && at - address <= PROLOGUE_BYTES;) {
        struct step step = step_at(file, at);
        stage = step.target ? STAGE_UNKNOWN : stage_after(stage, step.effect);
        if (stage == STAGE_FRAMED)
            return true;
        at = step.next;
    }
    return false;
}

static void mark_function(const struct elf_file *file, struct pair_map *stages, uint64_t prologue,
                          int *budget)
{
    struct paths paths = {.pending = {{prologue, STAGE_ENTERED}}, .count = 1};
    while (paths.count > 0 && *budget > 0) {
        struct path path = paths.pending[--paths.count];
        if (path.state == STAGE_UNKNOWN || pair_map_get(stages, path.address, 0))
            continue;
        --*budget;
        struct step step = step_at(file, path.address);
        /* This is the next function, reached through a tail call or one that never returns. */
        if (step.effect == EFFECT_PUSHES_FRAME_POINTER && path.state != STAGE_ENTERED)
            continue;
        pair_map_set(stages, path.address, 0, path.state);
        if (step.effect == EFFECT_CALLS && path.state == STAGE_FRAMED)
            pair_map_set(stages, step.next - 1, 0, STAGE_CALLING);
        add_successors(&paths, step, stage_after(path.state, step.effect));
    }
}

/* Marks the functions that begin before `address`, nearest first, until one of them reaches it. */
static enum stage find_stage(const struct elf_file *file, struct pair_map *stages, uint64_t address)
{
    uint64_t reach = PROLOGUE_REACH_BYTES;
    while (reach > 0 && !elf_file_is_code(file, address - reach))
        reach /= 2;
    struct cursor code = elf_file_bytes_at(file, address - reach);
    size_t size = cursor_left(&code);
    int budget = size > reach ? BUDGET_FROM_PROLOGUES : 0;
    for (size_t end = reach + 1; budget > 0 && !pair_map_get(stages, address, 0);) {
        const uint8_t *push = memrchr(code.position, PUSH_FRAME_POINTER, end);
        if (!push)
            break;
        end = (size_t)(push - code.position);
        uint64_t candidate = address - reach + end;
        if (!pair_map_get(stages, candidate, 0) &&
            memmem(push, MIN(size - end, PROLOGUE_BYTES), SET_FRAME_POINTER,
                   strlen(SET_FRAME_POINTER)) &&
            is_prologue(file, candidate))
            mark_function(file, stages, candidate, &budget);
    }
    return (enum stage)pair_map_get(stages, address, 0);
}

/* 0 if the path goes on, or says nothing. */
static unsigned outlook_at(const struct elf_file *file, uint64_t address, enum effect effect,
                           bool stack_moved)
{
    if (effect == EFFECT_LEAVES)
        return MEETS_LEAVE;
    if (effect == EFFECT_POPS_FRAME_POINTER)
        return MEETS_POP;
    if (effect != EFFECT_RETURNS && effect != EFFECT_PUSHES_FRAME_POINTER)
        return 0;
    bool is_bare = !stack_moved && (effect == EFFECT_RETURNS || is_prologue(file, address));
    return is_bare ? MEETS_BARE_STACK : MEETS_NO_FRAME;
}

static unsigned look_ahead(const struct elf_file *file, const struct pair_map *stages,
                           uint64_t address, bool after_call)
{
    CLEANUP(pair_map_deinit) struct pair_map seen = {0};
    struct paths paths = {.pending = {{address, after_call}}, .count = 1};
    unsigned outlook = 0;
    while (paths.count > 0 && seen.count < BUDGET_AHEAD &&
           !(outlook & (MEETS_BARE_STACK | MEETS_LEAVE | MEETS_POP))) {
        struct path path = paths.pending[--paths.count];
        if (pair_map_get(&seen, path.address, path.state))
            continue;
        pair_map_set(&seen, path.address, path.state, true);
        if (pair_map_get(stages, path.address, 0) == STAGE_FRAMED)
            outlook |= MEETS_FRAMED_CODE;
        struct step step = step_at(file, path.address);
        outlook |= outlook_at(file, path.address, step.effect, path.state);
        if (step.effect == EFFECT_NONE)
            add_successors(&paths, step, path.state);
        else if (step.effect == EFFECT_MOVES_STACK || step.effect == EFFECT_CALLS)
            add_successors(&paths, step, true);
    }
    return outlook;
}

/* Whether `address` may be a return address less one, and so not the start of an instruction. */
static bool may_end_call(const struct elf_file *file, uint64_t address)
{
    struct listing code;
    return listing_init(&code, file, address) && listing_may_follow_call(&code, address + 1);
}

/* A prologue leads on past a call that never returns, into a function that may have no frame, and
 * does not lead to the cases of a switch. So the code ahead has a say too. */
static enum stage confirmed_stage(const struct elf_file *file, struct pair_map *stages,
                                  uint64_t address)
{
    enum stage stage = find_stage(file, stages, address);
    if (stage == STAGE_ENTERED || stage == STAGE_PUSHED || stage == STAGE_LEFT)
        return stage;
    bool is_marked = stage != STAGE_UNKNOWN;
    bool after_call = is_marked ? stage == STAGE_CALLING : may_end_call(file, address);
    unsigned outlook = look_ahead(file, stages, address + after_call, after_call);
    if (outlook & MEETS_BARE_STACK)
        return STAGE_LEFT;
    if (outlook & MEETS_LEAVE)
        return STAGE_FRAMED;
    bool is_contradicted = outlook & MEETS_NO_FRAME && !(outlook & MEETS_POP);
    return outlook & MEETS_FRAMED_CODE && !is_contradicted ? STAGE_FRAMED : STAGE_UNKNOWN;
}

bool frame_code_rule(const struct elf_file *file, struct pair_map *stages, uint64_t address,
                     struct unwind_rule *rule)
{
    if (file->header.e_machine != EM_X86_64)
        return false;
    enum stage stage = confirmed_stage(file, stages, address);
    if (stage == STAGE_FRAMED)
        *rule = frame_pointer_rule();
    else
        *rule = plain_rule(stage == STAGE_PUSHED ? 16 : 8);
    return stage != STAGE_UNKNOWN;
}

bool frame_code_is_surer(uint64_t address, struct unwind_rule described)
{
    (void)described;
    (void)address;
    return false;
}
