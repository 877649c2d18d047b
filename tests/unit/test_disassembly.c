#include "symbols/disassembly.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void append_line(void *listing, const struct instruction *instruction)
{
    g_string_append_printf(listing, "%" PRIx64 "+%u %s", instruction->address, instruction->size,
                           instruction->text);
    if (instruction->target_address)
        g_string_append_printf(listing, " -> %" PRIx64, instruction->target_address);
    g_string_append_c(listing, '\n');
}

static void assert_listing(const char *architecture, const void *code, size_t size,
                           const char *expected)
{
    g_autoptr(GString) listing = g_string_new(NULL);
    assert_true(disassemble(architecture, code, size, 0x1000, append_line, listing, NULL));
    assert_string_equal(listing->str, expected);
}

static void direct_branches_have_absolute_targets(void **state)
{
    (void)state;
    const uint8_t code[] = {0x48, 0x8b, 0x47, 0x08, 0xe8, 0xf7, 0x00,
                            0x00, 0x00, 0x75, 0xf5, 0xff, 0xd0, 0xc3};
    assert_listing("x86_64", code, sizeof code,
                   "1000+4 mov rax, [rdi+0x8]\n"
                   "1004+5 call 0x1100 -> 1100\n"
                   "1009+2 jnz 0x1000 -> 1000\n"
                   "100b+2 call rax\n"
                   "100d+1 ret\n");
}

static void decoding_goes_on_after_a_bad_byte(void **state)
{
    (void)state;
    const uint8_t code[] = {0x06, 0x90, 0xe8};
    assert_listing("x86_64", code, sizeof code, "1000+1 (bad)\n1001+1 nop\n1002+1 (bad)\n");
}

static void arm64_has_targets_and_its_newer_instructions(void **state)
{
    (void)state;
    const uint32_t code[] = {0xd503233f, 0xf9400400, 0x94000040, 0x35ffffa0,
                             0xb8a08020, 0xc8e0fc41, 0xffffffff, 0xd65f03c0};
    assert_listing("aarch64", code, sizeof code - 1,
                   "1000+4 paciasp\n"
                   "1004+4 ldr x0, [x0, #8]\n"
                   "1008+4 bl #0x1108 -> 1108\n"
                   "100c+4 cbnz w0, #0x1000 -> 1000\n"
                   "1010+4 swpa w0, w0, [x1]\n"
                   "1014+4 casal x0, x1, [x2]\n"
                   "1018+4 (bad)\n"
                   "101c+3 (bad)\n");
}

static void another_architecture_is_an_error(void **state)
{
    (void)state;
    g_autoptr(GError) error = NULL;
    assert_false(disassemble("riscv64", NULL, 0, 0, append_line, NULL, &error));
    assert_non_null(strstr(error->message, "riscv64"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(direct_branches_have_absolute_targets),
        cmocka_unit_test(decoding_goes_on_after_a_bad_byte),
        cmocka_unit_test(arm64_has_targets_and_its_newer_instructions),
        cmocka_unit_test(another_architecture_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
