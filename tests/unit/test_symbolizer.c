/* The symbolizer on copies of this very program. */
#include "base/cleanup.h"
#include "symbols/dwarf/sections.h"
#include "symbols/dwarf/source_path.h"
#include "symbols/symbolizer.h"

#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include <cmocka.h>

#define DAMAGED_COPIES 300
#define DAMAGED_BYTES 30
#define ADDRESSES_PER_COPY 40

static const struct symbolizer_options no_options;

static const uint32_t landmark_line = __LINE__ + 1;
static __attribute__((noinline)) int landmark(int value)
{
    return g_random_int_range(0, value) + 1;
}

static uint64_t landmark_address(void)
{
    return (uintptr_t)landmark - _r_debug.r_map->l_addr;
}

static int open_program(void **state)
{
    *state = elf_file_open("/proc/self/exe");
    return *state ? 0 : -1;
}

static int close_program(void **state)
{
    elf_file_close(*state);
    return 0;
}

static int copy_of(const struct elf_file *program)
{
    int fd = memfd_create("copy", MFD_CLOEXEC);
    size_t size = cursor_left(&program->contents);
    assert_int_equal(write(fd, program->contents.position, size), size);
    return fd;
}

static void need_dwarf(const struct elf_file *program)
{
    if (!has_debug_sections(program)) {
        print_message("this build has no debug information\n");
        skip();
    }
}

static void count_line(void *count, uint64_t address, const char *file, uint32_t line)
{
    (void)address;
    *(size_t *)count += file && line >= landmark_line && line <= landmark_line + 3;
}

static void a_function_has_its_name_place_code_and_lines(void **state)
{
    need_dwarf(*state);
    AUTO_CLOSE int fd = copy_of(*state);
    struct symbolizer *symbolizer = symbolizer_create(fd, "copy", &no_options, NULL);
    struct symbol symbol = symbolizer_resolve(symbolizer, landmark_address());
    assert_int_equal(symbol.frame_count, 1);
    assert_string_equal(symbol.frames[0].function, "landmark");
    assert_true(g_str_has_suffix(symbol.frames[0].function_file, "/unit/test_symbolizer.c"));
    assert_int_equal(symbol.frames[0].function_line, landmark_line);
    assert_int_equal(symbol.code_address, landmark_address());

    assert_memory_equal(symbolizer_code(symbolizer, symbol.code_address, symbol.code_size),
                        (void *)landmark, symbol.code_size);
    assert_null(symbolizer_code(symbolizer, symbol.code_address, UINT64_MAX));
    size_t line_count = 0;
    symbolizer_lines(symbolizer, symbol.code_address, symbol.code_size, count_line, &line_count);
    assert_true(line_count >= 2);
    assert_null(symbolizer_take_warning(symbolizer));
    symbolizer_destroy(symbolizer);
}

static void an_address_outside_the_code_has_no_name(void **state)
{
    AUTO_CLOSE int fd = copy_of(*state);
    struct symbolizer *symbolizer = symbolizer_create(fd, "copy", &no_options, NULL);
    const uint64_t addresses[] = {0, 1, UINT64_C(1) << 40, UINT64_MAX};
    for (size_t index = 0; index < G_N_ELEMENTS(addresses); index++) {
        struct symbol symbol = symbolizer_resolve(symbolizer, addresses[index]);
        assert_int_equal(symbol.frame_count, 1);
        assert_null(symbol.frames[0].function);
        assert_int_equal(symbol.frames[0].line, 0);
        assert_int_equal(symbol.code_size, 0);
    }
    symbolizer_destroy(symbolizer);
}

static void an_overwritten_file_gives_a_warning_and_no_names(void **state)
{
    AUTO_CLOSE int fd = copy_of(*state);
    struct symbolizer *symbolizer = symbolizer_create(fd, "copy", &no_options, NULL);
    assert_non_null(symbolizer_resolve(symbolizer, landmark_address()).frames[0].function);
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_null(symbolizer_resolve(symbolizer, landmark_address()).frames[0].function);
    assert_null(symbolizer_code(symbolizer, landmark_address(), 1));
    g_autofree char *warning = symbolizer_take_warning(symbolizer);
    assert_non_null(strstr(warning, "overwritten"));
    assert_null(symbolizer_take_warning(symbolizer));
    symbolizer_destroy(symbolizer);
}

static void another_kind_of_file_is_an_error(void **state)
{
    AUTO_CLOSE int fd = copy_of(*state);
    assert_int_equal(pwrite(fd, "#!", 2, 0), 2);
    g_autoptr(GError) error = NULL;
    assert_null(symbolizer_create(fd, "script", &no_options, &error));
    assert_string_equal(error->message, "script is not an ELF file");
}

static void damage(int fd, const GElf_Shdr *section, GRand *random)
{
    for (int count = 0; count < DAMAGED_BYTES && section->sh_size > 0; count++) {
        uint8_t byte = (uint8_t)g_rand_int(random);
        off_t offset = (off_t)(section->sh_offset + g_rand_int(random) % section->sh_size);
        assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    }
}

static void damaged_sections_never_stop_the_answers(void **state)
{
    const struct elf_file *program = *state;
    need_dwarf(program);
    const char *victims[] = {".debug_info",     ".debug_abbrev",  ".debug_line", ".debug_str",
                             ".debug_rnglists", ".debug_aranges", ".eh_frame",   ".rela.plt"};
    GElf_Shdr text = elf_file_section(program, ".text").header;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t warning_count = 0;
    for (size_t copy = 0; copy < DAMAGED_COPIES; copy++) {
        AUTO_CLOSE int fd = copy_of(program);
        struct elf_section victim =
            elf_file_section(program, victims[copy % G_N_ELEMENTS(victims)]);
        damage(fd, &victim.header, random);
        struct symbolizer *symbolizer = symbolizer_create(fd, "copy", &no_options, NULL);
        for (int count = 0; count < ADDRESSES_PER_COPY; count++) {
            uint64_t address = text.sh_addr + g_rand_int(random) % text.sh_size;
            struct symbol symbol = symbolizer_resolve(symbolizer, address);
            assert_false(symbol.frames[symbol.frame_count - 1].inlined);
        }
        assert_int_equal(symbolizer_resolve(symbolizer, landmark_address()).code_address,
                         landmark_address());
        for (char *warning; (warning = symbolizer_take_warning(symbolizer)); g_free(warning))
            warning_count++;
        symbolizer_destroy(symbolizer);
    }
    assert_true(warning_count > 0);
}

static void source_paths_have_one_spelling(void **state)
{
    (void)state;
    const char *cases[][4] = {
        {"/build/out", "../src", "./a.c", "/build/src/a.c"},
        {"/build", "/usr/include", "stdio.h", "/usr/include/stdio.h"},
        {"/build", "src", "/other//a.c", "/other/a.c"},
        {"./malloc", "../sysdeps", "a.h", "sysdeps/a.h"},
        {NULL, "..", "../a.c", "../../a.c"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        g_autofree char *path = source_path(cases[index][0], cases[index][1], cases[index][2]);
        assert_string_equal(path, cases[index][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_function_has_its_name_place_code_and_lines),
        cmocka_unit_test(an_address_outside_the_code_has_no_name),
        cmocka_unit_test(an_overwritten_file_gives_a_warning_and_no_names),
        cmocka_unit_test(another_kind_of_file_is_an_error),
        cmocka_unit_test(damaged_sections_never_stop_the_answers),
        cmocka_unit_test(source_paths_have_one_spelling),
    };
    return cmocka_run_group_tests(tests, open_program, close_program);
}
