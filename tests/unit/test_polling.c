/* Steps through the loops of workloads/loops.c, so that each instruction is examined with its real
 * callers, and each word is checked against the real registers. */
#include "symbols/polling.h"

#include <inttypes.h>

#include "symbols/loops/atomic_word.h"
#include "tracee.h"

/* Each is a few rounds of the longest loop. */
enum {
    SETTLING_STEPS = 600,
    EXAMINED_STEPS = 400,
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
    struct tracee tracee = tracee_start(file, loop->name);
    for (int i = 0; i < SETTLING_STEPS; i++)
        tracee_step(&tracee);
    const char *fault = NULL;
    bool was_named = false;
    for (int i = 0; i < EXAMINED_STEPS && !fault; i++) {
        tracee_step(&tracee);
        struct polling polling = polling_examine(file, tracee.frames, tracee.frame_count);
        fault = fault_in(&tracee, loop, polling, is_optimised);
        was_named |= polling.word.is_known;
    }
    if (!fault && !was_named && is_optimised && loop->naming != NEVER)
        fault = "never a word";
    if (fault)
        print_error("%s: %s, at %" PRIx64 "\n", loop->name, fault, tracee.frames[0]);
    tracee_end(&tracee);
    return !fault;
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

int main(int argc, char **argv)
{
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
    tracing = (struct tracing){"loops.c", count_faults};
    return argc > 1 ? trace_given_programs(argv + 1) : cmocka_run_group_tests(tests, NULL, NULL);
}
