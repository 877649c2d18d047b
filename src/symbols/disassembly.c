#include "symbols/disassembly.h"

#include "base/error.h"
#include "symbols/disassembly_arm64.h"

#include <Zydis/Zydis.h>
#include <string.h>

/* The size that Zydis itself gives to the text of one instruction, with room to spare. */
#define INSTRUCTION_TEXT_BYTES 256

static void formatter_init(ZydisFormatter *formatter)
{
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
}

static uint64_t branch_target(const ZydisDecodedInstruction *decoded,
                              const ZydisDecodedOperand *operands, uint64_t address)
{
    ZyanU64 target = 0;
    if (decoded->operand_count_visible > 0 && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        operands[0].imm.is_relative)
        ZydisCalcAbsoluteAddress(decoded, &operands[0], address, &target);
    return target;
}

static void disassemble_x86_64(const uint8_t *code, size_t size, uint64_t address,
                               void (*on_instruction)(void *context,
                                                      const struct instruction *instruction),
                               void *context)
{
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    formatter_init(&formatter);

    for (size_t offset = 0; offset < size;) {
        struct instruction instruction = {.address = address + offset, .size = 1, .text = "(bad)"};
        ZydisDecodedInstruction decoded;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        char text[INSTRUCTION_TEXT_BYTES];
        if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + offset, size - offset, &decoded,
                                                operands)) &&
            ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &decoded, operands,
                                                         decoded.operand_count_visible, text,
                                                         sizeof text, instruction.address, NULL))) {
            instruction.size = decoded.length;
            instruction.target_address = branch_target(&decoded, operands, instruction.address);
            instruction.text = text;
        }
        on_instruction(context, &instruction);
        offset += instruction.size;
    }
}

bool disassemble(const char *architecture, const uint8_t *code, size_t size, uint64_t address,
                 void (*on_instruction)(void *context, const struct instruction *instruction),
                 void *context, GError **error)
{
    if (strcmp(architecture, "aarch64") == 0)
        return disassemble_arm64(code, size, address, on_instruction, context, error);
    if (strcmp(architecture, "x86_64") != 0)
        return error_set(error, "cannot disassemble %s code: only x86_64 and aarch64 have decoders",
                         architecture);
    disassemble_x86_64(code, size, address, on_instruction, context);
    return true;
}
