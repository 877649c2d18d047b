/* Steps through the loops of workloads/loops.c, so that each instruction is examined with its real
 * callers, and each word is checked against the real registers. A machine without compilers passes
 * the programs as arguments, with -O0 in the name of any that is not optimised. */
#include "symbols/polling.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "symbols/loops/atomic_word.h"

/* Each is a few rounds of the longest loop. */
enum {
    SETTLING_STEPS = 600,
    EXAMINED_STEPS = 400,
    FRAMES = 32
};

/* When optimised code must give the word. No code may give a wrong one. */
enum naming {
    NEVER,
    SOMEWHERE,
    EVERYWHERE,
    UNCHECKED
};

static const struct loop {
    const char *name;
    enum polling_kind kind;
    enum naming naming;
} loops[] = {
    {"global_flag", POLLING_WATCHES, EVERYWHERE},
    {"atomic_flag_load", POLLING_WATCHES, EVERYWHERE},
    {"stack_flag", POLLING_WATCHES, EVERYWHERE},
    {"indexed_flag", POLLING_WATCHES, EVERYWHERE},
    {"two_flags", POLLING_WATCHES, NEVER},
    {"relaxed_flag", POLLING_WATCHES, EVERYWHERE},
    {"backing_off", POLLING_WATCHES, SOMEWHERE},
    {"sense_barrier", POLLING_WATCHES, EVERYWHERE},
    {"test_and_set", POLLING_LOCKS, EVERYWHERE},
    {"test_and_test_and_set", POLLING_LOCKS, EVERYWHERE},
    {"swap_lock", POLLING_LOCKS, EVERYWHERE},
    {"ticket_lock", POLLING_LOCKS, EVERYWHERE},
    {"library_spin_lock", POLLING_LOCKS, EVERYWHERE},
    {"computing", POLLING_NONE, NEVER},
    {"computing_until_stopped", POLLING_NONE, NEVER},
    {"computing_with_pauses", POLLING_NONE, NEVER},
    {"counting", POLLING_NONE, NEVER},
    {"counting_if_enabled", POLLING_NONE, NEVER},
    {"counting_in_batches", POLLING_NONE, NEVER},
    {"chasing", POLLING_NONE, NEVER},
    {"searching", POLLING_NONE, NEVER},
    {"reading_the_clock", POLLING_NONE, NEVER},
    {"incrementing", POLLING_NONE, SOMEWHERE},
    {"retrying", POLLING_NONE, SOMEWHERE},
    {"locking_a_mutex", POLLING_NONE, SOMEWHERE},
};

static const struct loop openmp_barrier = {"openmp_barrier", POLLING_WATCHES, UNCHECKED};

struct tracee {
    const struct elf_file *file;
    pid_t pid;
    uint64_t registers[REGISTER_COUNT];
    uint64_t bias;
    uint64_t word;
    uint64_t frames[FRAMES]; /* the innermost first */
    size_t frame_count;
};

#if IS_ARM64
static void read_registers(struct tracee *tracee)
{
    struct iovec all = {tracee->registers, sizeof tracee->registers};
    assert_int_equal(ptrace(PTRACE_GETREGSET, tracee->pid, NT_PRSTATUS, &all), 0);
}

static void pass_breakpoint(struct tracee *tracee)
{
    tracee->registers[REGISTER_INSTRUCTION_POINTER] += 4;
    tracee->frames[0] += 4;
    struct iovec all = {tracee->registers, sizeof tracee->registers};
    assert_int_equal(ptrace(PTRACE_SETREGSET, tracee->pid, NT_PRSTATUS, &all), 0);
}
#else
static void read_registers(struct tracee *tracee)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, tracee->pid, NULL, &r), 0);
    const uint64_t values[] = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
                               r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
    memcpy(tracee->registers, values, sizeof values);
}

static void pass_breakpoint(struct tracee *tracee)
{
    (void)tracee;
}
#endif

static void await_trap(struct tracee *tracee)
{
    int status = 0;
    assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
    assert_true(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
    read_registers(tracee);
    tracee->frames[0] = tracee->registers[REGISTER_INSTRUCTION_POINTER] - tracee->bias;
}

static struct tracee start(const struct elf_file *file, const char *name)
{
    struct tracee tracee = {.file = file, .pid = fork(), .frame_count = 1};
    if (tracee.pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execle(file->path, file->path, name, NULL,
               (char *[]){"GOMP_SPINCOUNT=infinite", "OMP_WAIT_POLICY=active", NULL});
        _exit(1);
    }
    await_trap(&tracee);
    tracee.bias = tracee.registers[REGISTER_INSTRUCTION_POINTER] - file->header.e_entry;
    ptrace(PTRACE_SETOPTIONS, tracee.pid, NULL, (void *)PTRACE_O_EXITKILL);
    ptrace(PTRACE_CONT, tracee.pid, NULL, NULL);
    await_trap(&tracee);
    tracee.word = tracee.registers[0];
    pass_breakpoint(&tracee);
    return tracee;
}

static void step(struct tracee *tracee)
{
    uint64_t *frames = tracee->frames;
    struct listing code;
    assert_true(listing_init(&code, tracee->file, frames[0]));
    struct operation operation = listing_operation(&code, frames[0]);
    if (operation.kind == OPERATION_CALL) {
        assert_true(tracee->frame_count < FRAMES);
        memmove(frames + 1, frames, tracee->frame_count++ * sizeof *frames);
        frames[1] = operation.next - 1;
    } else if (operation.kind == OPERATION_RETURN) {
        assert_true(tracee->frame_count > 1);
        memmove(frames, frames + 1, --tracee->frame_count * sizeof *frames);
    }
    ptrace(PTRACE_SINGLESTEP, tracee->pid, NULL, NULL);
    await_trap(tracee);
}

static uint64_t evaluate(const struct tracee *tracee, struct word_address word)
{
    const uint64_t *values = tracee->registers;
    return (uint64_t)word.displacement + (word.is_in_file ? tracee->bias : 0) +
           (word.base == NO_REGISTER ? 0 : values[word.base]) +
           (word.index == NO_REGISTER ? 0 : values[word.index] * word.scale);
}

/* NULL if all is well. */
static const char *fault_in(const struct tracee *tracee, const struct loop *loop,
                            struct polling polling, bool is_optimised)
{
    if (polling.kind != loop->kind)
        return "wrong kind";
    if (!polling.word.is_known)
        return is_optimised && loop->naming == EVERYWHERE ? "no word" : NULL;
    bool is_right = evaluate(tracee, polling.word) == tracee->word;
    return is_right || loop->naming == UNCHECKED ? NULL : "wrong word";
}

static bool is_recognised(const struct elf_file *file, const struct loop *loop, bool is_optimised)
{
    struct tracee tracee = start(file, loop->name);
    for (int i = 0; i < SETTLING_STEPS; i++)
        step(&tracee);
    const char *fault = NULL;
    bool was_named = false;
    for (int i = 0; i < EXAMINED_STEPS && !fault; i++) {
        step(&tracee);
        struct polling polling = polling_examine(file, tracee.frames, tracee.frame_count);
        fault = fault_in(&tracee, loop, polling, is_optimised);
        was_named |= polling.word.is_known;
    }
    if (!fault && !was_named && is_optimised && loop->naming != NEVER)
        fault = "never a word";
    if (fault)
        print_error("%s: %s, at %" PRIx64 "\n", loop->name, fault, tracee.frames[0]);
    kill(tracee.pid, SIGKILL);
    waitpid(tracee.pid, NULL, 0);
    return !fault;
}

/* It is linked statically, so that the libraries' loops are in the same file. */
static struct elf_file *compile(const char *compiler, const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "loops", NULL);
    g_autofree char *command = g_strdup_printf("%s -D_GNU_SOURCE -pthread '%s/loops.c' -o '%s'",
                                               compiler, WORKLOADS, path);
    int status = 0;
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
    return elf_file_open(path);
}

static int count_faults(const struct elf_file *file, const char *how_built)
{
    bool is_optimised = !strstr(how_built, "-O0");
    int faults = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        faults += !is_recognised(file, &loops[i], is_optimised);
    if (strstr(how_built, "-fopenmp"))
        faults += !is_recognised(file, &openmp_barrier, is_optimised);
    return faults;
}

static void every_instruction_is_recognised(void **state)
{
    const char *compiler = *state;
    g_autofree char *folder = g_dir_make_tmp("weft-loops-XXXXXX", NULL);
    g_autoptr(ElfFile) file = compile(compiler, folder);
    int faults = count_faults(file, compiler);
    g_unlink(file->path);
    g_rmdir(folder);
    assert_int_equal(faults, 0);
}

static void given_programs_are_recognised(void **state)
{
    int faults = 0;
    for (char **path = *state; *path; path++) {
        print_error("%s\n", *path);
        g_autoptr(ElfFile) file = elf_file_open(*path);
        faults += count_faults(file, *path);
    }
    assert_int_equal(faults, 0);
}

/* The word for a sample at the end of `ending`. */
static struct word_address word_after(const char *ending)
{
    enum {
        START = 0x1000,
        PADDING = 64,
        NOTHING = 0x90
    };
    g_autofree char *padding = g_strnfill(PADDING, (char)NOTHING);
    g_autofree char *bytes = g_strconcat(padding, ending, padding, NULL);
    struct elf_file file = {0};
    struct listing code = {
        .file = &file, .bytes = cursor_over(bytes, strlen(bytes)), .start = START};
    return atomic_word_near(&code, START + PADDING + strlen(ending));
}

static void decoding_backwards_is_not_misled(void **state)
{
    (void)state;
    if (IS_ARM64)
        skip();
    enum {
        RDI = 5,
        R15 = 15
    };
    /* xchg [r15], eax */
    assert_int_equal(word_after("\x41\x87\x07").base, R15);
    /* mov al, 0x41; xchg [rdi], eax */
    assert_int_equal(word_after("\xb0\x41\x87\x07").base, RDI);
    /* mov eax, [rbp-0x10]; inc dword [rdi] */
    assert_false(word_after("\x8b\x45\xf0\xff\x07").is_known);
    /* xchg [rax], rax */
    assert_false(word_after("\x48\x87\x04\x20").is_known);
}

#define COMPILED_BY(compiler)                                                                      \
    {                                                                                              \
        compiler, every_instruction_is_recognised, NULL, NULL, compiler                            \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(given_programs_are_recognised, argv + 1)};
    if (argc > 1)
        return cmocka_run_group_tests(given, NULL, NULL);
    const struct CMUnitTest tests[] = {
        COMPILED_BY("gcc -O0 -static-pie"),
        COMPILED_BY("gcc -O2 -static -fno-pie -fopenmp"),
        COMPILED_BY("clang -O0 -static -fno-pie"),
        COMPILED_BY("clang -O2 -static-pie"),
        COMPILED_BY("g++ -O0 -static-pie -fstack-protector-all"),
        COMPILED_BY("g++ -O2 -static-pie"),
        COMPILED_BY("clang++ -x c++ -O0 -static-pie"),
        COMPILED_BY("clang++ -x c++ -O2 -static-pie"),
        cmocka_unit_test(decoding_backwards_is_not_misled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
