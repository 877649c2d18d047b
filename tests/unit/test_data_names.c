/* Names for data. The sources in data_names/ are built as libraries in many ways and run. Each says
 * what it expects a word to be called, at the point where a program would wait on it. */
#include "base/cleanup.h"
#include "data_names/probe.h"
#include "symbols/elf_file.h"
#include "symbols/symbolizer.h"
#include "symbols/unwind/binary.h"
#include "symbols/unwind/cfi.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cmocka.h>

#define DAMAGED_COPIES 60
#define DAMAGED_BYTES 12
#define C_SOURCES " -shared -fPIC " FIXTURES "/plain.c"
#define CPP_SOURCES " -std=c++17 -shared -fPIC " FIXTURES "/classes.cpp " FIXTURES "/service.cpp"
#define RUST_SOURCES " -g --crate-type cdylib --crate-name names " FIXTURES "/crate.rs"

static const struct symbolizer_options no_options;

struct module {
    int fd;
    uint64_t load_bias;
    struct binary *binary;
    struct symbolizer *symbolizer;
};

static struct {
    char *directory;
    char *path;
    unsigned build_count;
    void *handle;
    struct module program;
    struct module library;
    uintptr_t stack_start;
    uintptr_t stack_end;
    unsigned probe_count;
    GString *mistakes;
} bench;

static struct module module_open(const char *path, uint64_t load_bias)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (struct module){fd, load_bias, binary_create(fd),
                           symbolizer_create(fd, path, &no_options, NULL)};
}

static void module_close(struct module *module)
{
    symbolizer_destroy(module->symbolizer);
    binary_destroy(module->binary);
    close_fd(&module->fd);
}

static int set_up(void **state)
{
    (void)state;
    bench.directory = g_dir_make_tmp("data-names-XXXXXX", NULL);
    bench.program = module_open("/proc/self/exe", _r_debug.r_map->l_addr);
    bench.mistakes = g_string_new(NULL);
    return bench.directory ? 0 : -1;
}

static int tear_down(void **state)
{
    (void)state;
    g_autoptr(GDir) directory = g_dir_open(bench.directory, 0, NULL);
    for (const char *name = NULL; (name = g_dir_read_name(directory));) {
        g_autofree char *path = g_build_filename(bench.directory, name, NULL);
        g_remove(path);
    }
    module_close(&bench.program);
    return g_rmdir(bench.directory);
}

static __attribute__((no_sanitize("address", "alignment"))) bool
read_stack(const void *context, uint64_t address, uint64_t *value)
{
    (void)context;
    if (address < bench.stack_start || address > bench.stack_end - sizeof *value)
        return false;
    *value = *(const uint64_t *)address;
    return true;
}

static const struct memory stack = {.read_word = read_stack};

static struct registers registers_of(const ucontext_t *context)
{
    struct registers registers = {0};
#if IS_ARM64
    for (unsigned number = 0; number < REGISTER_STACK_POINTER; number++) {
        if (CALLEE_SAVED_REGISTERS >> number & 1)
            registers_set(&registers, number, context->uc_mcontext.regs[number]);
    }
    registers_set(&registers, REGISTER_STACK_POINTER, context->uc_mcontext.sp);
    registers_set(&registers, REGISTER_INSTRUCTION_POINTER, context->uc_mcontext.pc);
#else
    static const int saved[REGISTER_COUNT] = {
        [3] = REG_RBX,  [6] = REG_RBP,  [7] = REG_RSP,  [12] = REG_R12,
        [13] = REG_R13, [14] = REG_R14, [15] = REG_R15, [16] = REG_RIP,
    };
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (saved[number])
            registers_set(&registers, number, (uint64_t)context->uc_mcontext.gregs[saved[number]]);
    }
#endif
    return registers;
}

/* Describes the frame of `registers` and steps to its caller. False if it is not the module's. */
static bool step(const struct module *module, struct registers *registers,
                 struct frame_state *frame)
{
    *frame = (struct frame_state){
        .address = registers->values[REGISTER_INSTRUCTION_POINTER] - 1 - module->load_bias,
        .load_bias = module->load_bias,
        .registers = *registers,
    };
    Dwarf_Frame *row = binary_row(module->binary, frame->address);
    bool has_caller = row && cfi_step(row, registers, &stack);
    free(row);
    frame->frame_address = registers->values[REGISTER_STACK_POINTER];
    return has_caller;
}

static struct data_name name_word(struct registers registers, uint64_t word)
{
    struct symbolizer *symbolizer = bench.library.symbolizer;
    struct frame_state frame;
    while (step(&bench.program, &registers, &frame))
        continue;
    struct data_name best =
        symbolizer_name_global(symbolizer, word - bench.library.load_bias, 0, true);
    while (step(&bench.library, &registers, &frame)) {
        struct data_name name =
            symbolizer_name_through_frame(symbolizer, &frame, &stack, (struct sought_word){word});
        if (name.kind > best.kind) {
            data_name_deinit(&best);
            best = name;
        } else {
            data_name_deinit(&name);
        }
    }
    return best;
}

/* Takes `name`. */
static char *describe(struct data_name name)
{
    static const char *const kinds[] = {"none", "pointer", "local", "field", "symbol", "global"};
    char *text = name.kind == DATA_UNNAMED
                     ? g_strdup("none")
                     : g_strdup_printf("%s %s: %s+%" PRIu64, kinds[name.kind], name.text,
                                       name.type ?: "", name.offset);
    data_name_deinit(&name);
    return text;
}

static void probe(const volatile void *word, const char *expected)
{
    ucontext_t context;
    getcontext(&context);
    bench.stack_start = registers_of(&context).values[REGISTER_STACK_POINTER];
    g_autofree char *found = describe(name_word(registers_of(&context), (uintptr_t)word));
    if (!g_pattern_match_simple(expected, found))
        g_string_append_printf(bench.mistakes, "expected \"%s\", found \"%s\"\n", expected, found);
    bench.probe_count++;
}

static void run_command(const char *command)
{
    g_auto(GStrv) arguments = NULL;
    assert_true(g_shell_parse_argv(command, NULL, &arguments, NULL));
    g_autofree char *program = g_find_program_in_path(arguments[0]);
    /* Rust is not among the packages that the tests need. */
    if (!program && (!g_getenv("CI") || strcmp(arguments[0], "rustc") == 0)) {
        print_message("%s is not installed\n", arguments[0]);
        skip();
    }
    int status = -1;
    assert_true(g_spawn_sync(bench.directory, arguments, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
                             NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
}

/* The library stays loaded, as one in C++ would in any case, so each has a name of its own. */
static void build(const char *command)
{
    g_free(bench.path);
    bench.path = g_strdup_printf("%s/%u.so", bench.directory, bench.build_count++);
    g_autofree char *whole_command = g_strdup_printf("%s -o '%s'", command, bench.path);
    run_command(whole_command);
    bench.handle = dlopen(bench.path, RTLD_NOW);
    assert_non_null(bench.handle);
    struct link_map *map = NULL;
    dlinfo(bench.handle, RTLD_DI_LINKMAP, &map);
    bench.library = module_open(bench.path, map->l_addr);
}

static void run_library(void)
{
    bench.stack_end = (uintptr_t)__builtin_frame_address(0);
    bench.probe_count = 0;
    g_string_truncate(bench.mistakes, 0);
    ((__typeof__(run) *)dlsym(bench.handle, "run"))(probe);
    assert_true(bench.probe_count > 0);
}

static void every_word_has_its_name(void **command)
{
    build(*command);
    run_library();
    module_close(&bench.library);
    assert_string_equal(bench.mistakes->str, "");
}

static void assert_name(struct data_name name, const char *expected)
{
    g_autofree char *found = describe(name);
    assert_string_equal(found, expected);
}

static uint64_t address_of(const char *symbol)
{
    return (uintptr_t)dlsym(bench.handle, symbol) - bench.library.load_bias;
}

static void without_types_a_global_has_the_name_of_its_symbol(void **state)
{
    (void)state;
    build("gcc -g" C_SOURCES);
    struct symbolizer *symbolizer = bench.library.symbolizer;
    assert_name(symbolizer_name_global(symbolizer, address_of("cache") + 8, 0, false),
                "symbol cache: +8");
    assert_name(symbolizer_name_global(symbolizer, address_of("run"), 0, true), "none");
    module_close(&bench.library);

    build("gcc" C_SOURCES);
    run_library();
    assert_non_null(strstr(bench.mistakes->str, "found \"symbol once: +0\""));
    module_close(&bench.library);
}

static void a_guard_and_a_declared_variable_are_named(void **state)
{
    (void)state;
    build("clang++ -g" CPP_SOURCES);
    assert_name(symbolizer_name_global(bench.library.symbolizer,
                                       address_of("_ZGVZ8instancevE7service"), 0, true),
                "symbol guard variable for instance::service: +0");
    module_close(&bench.library);

    build("gcc -g -shared -fPIC " FIXTURES "/declared.c");
    assert_name(symbolizer_name_global(bench.library.symbolizer, address_of("outside") + 8,
                                       address_of("run"), true),
                "global outside.lock: pthread_mutex_t+0");
    module_close(&bench.library);
}

/* The callees of all bytes of the fixture's `run`, as if each ended a call. */
static void only_calls_to_imports_have_callees(void **command)
{
    build(*command);
    struct symbolizer *symbolizer = bench.library.symbolizer;
    struct symbol function = symbolizer_resolve(symbolizer, address_of("run"));
    g_autoptr(GString) callees = g_string_new(NULL);
    for (uint64_t offset = 0; offset < function.code_size; offset++) {
        const char *callee = symbolizer_callee(symbolizer, function.code_address + offset);
        if (callee)
            g_string_append_printf(callees, "%s ", callee);
    }
    module_close(&bench.library);
    assert_string_equal(callees->str, "calloc free ");
}

static void damage(int fd, const struct elf_file *file, const char *name, GRand *random)
{
    struct elf_section section = elf_file_section(file, name);
    for (int count = 0; count < DAMAGED_BYTES; count++) {
        uint8_t byte = (uint8_t)g_rand_int(random);
        uint64_t offset = section.header.sh_offset + g_rand_int(random) % section.header.sh_size;
        assert_int_equal(pwrite(fd, &byte, 1, (off_t)offset), 1);
    }
}

static void damaged_types_and_locations_do_no_harm(void **command)
{
    static const char *const sections[] = {".debug_info", ".debug_loclists", ".debug_abbrev"};
    build(*command);
    g_autoptr(ElfFile) file = elf_file_open(bench.path);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned changed_count = 0;
    for (size_t copy = 0; copy < DAMAGED_COPIES; copy++) {
        AUTO_CLOSE int fd = memfd_create("copy", MFD_CLOEXEC);
        size_t size = cursor_left(&file->contents);
        assert_int_equal(write(fd, file->contents.position, size), size);
        damage(fd, file, sections[copy % G_N_ELEMENTS(sections)], random);
        symbolizer_destroy(bench.library.symbolizer);
        bench.library.symbolizer = symbolizer_create(fd, "copy", &no_options, NULL);
        run_library();
        changed_count += bench.mistakes->len > 0;
    }
    module_close(&bench.library);
    assert_true(changed_count > 0);
}

#define BUILT(test, options, sources)                                                              \
    {                                                                                              \
#test ": " options, test, NULL, NULL, options sources                                      \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILT(every_word_has_its_name, "gcc -g -O0", C_SOURCES),
        BUILT(every_word_has_its_name, "gcc -g -O2 -gz", C_SOURCES),
        BUILT(every_word_has_its_name, "gcc -g -O2 -flto -DCALLEES_MAY_BE_CLONES", C_SOURCES),
        BUILT(every_word_has_its_name, "gcc -gdwarf-4 -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "gcc -g -gsplit-dwarf -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "gcc -gdwarf-4 -gsplit-dwarf -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "clang -g -O0", C_SOURCES),
        BUILT(every_word_has_its_name, "clang -g -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "clang -gdwarf-4 -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "clang -g -gsplit-dwarf -O2", C_SOURCES),
        BUILT(every_word_has_its_name, "g++ -g -O0", CPP_SOURCES),
        BUILT(every_word_has_its_name, "g++ -g -O2", CPP_SOURCES),
        BUILT(every_word_has_its_name, "clang++ -g -O0", CPP_SOURCES),
        BUILT(every_word_has_its_name, "clang++ -g -O2", CPP_SOURCES),
        BUILT(every_word_has_its_name, "rustc", RUST_SOURCES),
        BUILT(every_word_has_its_name, "rustc -O", RUST_SOURCES),
        cmocka_unit_test(without_types_a_global_has_the_name_of_its_symbol),
        cmocka_unit_test(a_guard_and_a_declared_variable_are_named),
        BUILT(only_calls_to_imports_have_callees, "gcc -Wl,-Bsymbolic", C_SOURCES),
        BUILT(only_calls_to_imports_have_callees, "gcc -Wl,-Bsymbolic -fno-plt", C_SOURCES),
        BUILT(damaged_types_and_locations_do_no_harm, "gcc -g -O2", C_SOURCES),
        BUILT(damaged_types_and_locations_do_no_harm, "clang++ -g -O2", CPP_SOURCES),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
