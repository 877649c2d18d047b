/* Capstone is loaded only when it is needed, since relocating it would slow every start of Weft. */
#include "symbols/disassembly_arm64.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#include "base/error.h"
#include "symbols/code/arm64.h"

#define LIBRARY_NAME "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)
#define FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* Capstone 4 knows neither pointer authentication nor the atomic instructions of Armv8.1. */
static const struct {
    uint32_t word;
    const char *text;
} fixed_words[] = {
    {0xd503233f, "paciasp"}, {0xd503237f, "pacibsp"}, {0xd50323bf, "autiasp"},
    {0xd50323ff, "autibsp"}, {0xd65f0bff, "retaa"},   {0xd65f0fff, "retab"},
    {0xd50320ff, "xpaclri"}, {0xd503245f, "bti c"},   {0xd503249f, "bti j"},
    {0xd50324df, "bti jc"},
};

static void append_register(GString *text, char width, uint32_t number, const char *last)
{
    if (number == ZERO_OR_STACK_POINTER)
        g_string_append(text, last);
    else
        g_string_append_printf(text, "%c%u", width, number);
}

static void append_atomic(GString *text, uint32_t word, const char *name, bool acquires,
                          bool releases)
{
    static const char *const sizes[] = {"b", "h", "", ""};
    bool is_wide = field(word, 30, 2) == 3;
    g_string_append_printf(text, "%s%s%s%s ", name, acquires ? "a" : "", releases ? "l" : "",
                           sizes[field(word, 30, 2)]);
    append_register(text, is_wide ? 'x' : 'w', field(word, 16, 5), is_wide ? "xzr" : "wzr");
    g_string_append(text, ", ");
    append_register(text, is_wide ? 'x' : 'w', field(word, 0, 5), is_wide ? "xzr" : "wzr");
    g_string_append(text, ", [");
    append_register(text, 'x', field(word, 5, 5), "sp");
    g_string_append_c(text, ']');
}

static void append_newer_instruction(GString *text, uint32_t word)
{
    static const char *const atomics[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                          "ldsmin", "ldumax", "ldumin", "swp"};
    if (is_compare_and_swap(word))
        append_atomic(text, word, "cas", field(word, 22, 1), field(word, 15, 1));
    else if (is_atomic_operation(word) && field(word, 12, 4) < G_N_ELEMENTS(atomics))
        append_atomic(text, word, atomics[field(word, 12, 4)], field(word, 23, 1),
                      field(word, 22, 1));
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_words); i++) {
        if (fixed_words[i].word == word)
            g_string_append(text, fixed_words[i].text);
    }
}

static void append_instruction(GString *text, void *library, csh handle, uint32_t word,
                               uint64_t address)
{
    append_newer_instruction(text, word);
    cs_insn *decoded = NULL;
    if (text->len == 0 && FUNCTION(library, cs_disasm)(handle, (const uint8_t *)&word, sizeof word,
                                                       address, 1, &decoded)) {
        g_string_append_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
                               decoded->op_str);
        FUNCTION(library, cs_free)(decoded, 1);
    }
}

bool disassemble_arm64(const uint8_t *code, size_t size, uint64_t address,
                       void (*on_instruction)(void *context, const struct instruction *instruction),
                       void *context, GError **error)
{
    void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
    csh handle = 0;
    if (!library ||
        FUNCTION(library, cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
        return error_set(error,
                         "cannot disassemble aarch64 code: install Capstone (" LIBRARY_NAME ")");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t offset = 0; offset < size; offset += INSTRUCTION_BYTES) {
        uint32_t word =
            (uint32_t)cursor_number_at(cursor_over(code, size), offset, INSTRUCTION_BYTES);
        append_instruction(g_string_truncate(text, 0), library, handle, word, address + offset);
        on_instruction(context,
                       &(struct instruction){address + offset,
                                             (uint32_t)MIN(INSTRUCTION_BYTES, size - offset),
                                             branch_destination(word, address + offset),
                                             text->len ? text->str : "(bad)"});
    }
    FUNCTION(library, cs_close)(&handle);
    return true;
}
