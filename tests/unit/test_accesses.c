/* Steps through the loops of workloads/accesses.c. Wherever a sample could land, the addresses that
 * are worked out backwards are checked against those that the instructions really used. */
#include "symbols/accesses.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/pair_map.h"
#include "symbols/accesses/step.h"
#include "tracee.h"

enum {
    SETTLING_STEPS = 100,
    LOOP_STEPS = 200,
    LIBC_STEPS = 8000,
    /* As much of the stack as the kernel collector copies. */
    BYTES_BELOW = 128,
    BYTES_ABOVE = 384,
};

static const struct loop {
    const char *name;
    bool writes;
} loops[] = {
    {"adding_to_global", true}, {"reading_through_argument"}, {"reading_through_global"},
    {"reading_element"},        {"reading_matrix"},           {"reading_two_hops"},
    {"adding_floats", true},    {"adding_atomically", true},  {"storing_byte", true},
};

struct trial {
    struct tracee tracee;
    struct access_finder *finder;
    struct registers registers;
    struct pair_map truths; /* by an operation's address: the one that it last used */
    uint64_t last_truth;    /* of the instruction that has just run, or 0 */
};

static bool read_word(const void *trial, uint64_t address, uint64_t *value)
{
    return process_vm_readv(((const struct trial *)trial)->tracee.pid,
                            &(struct iovec){value, sizeof *value}, 1,
                            &(struct iovec){(void *)address, sizeof *value}, 1, 0) > 0;
}

static bool read_stack(const void *trial, uint64_t address, uint64_t *value)
{
    uint64_t bottom =
        ((const struct trial *)trial)->registers.values[REGISTER_STACK_POINTER] - BYTES_BELOW;
    return address - bottom < BYTES_BELOW + BYTES_ABOVE && read_word(trial, address, value);
}

static void take_registers(struct trial *trial)
{
    trial->registers.known = ALL_REGISTERS;
    memcpy(trial->registers.values, trial->tracee.registers, sizeof trial->registers.values);
}

static void advance(struct trial *trial)
{
    struct listing code;
    uint64_t next = trial->tracee.frames[0];
    assert_true(listing_init(&code, trial->tracee.file, next));
    take_registers(trial);
    trial->last_truth = 0;
    do {
        struct code_step operation = step_read(&code, next);
        if (step_address(&operation, &trial->registers, trial->tracee.bias, &trial->last_truth))
            pair_map_set(&trial->truths, next, 0, trial->last_truth ?: 1);
        step_run(&operation, &trial->registers, trial->tracee.bias, NULL);
        next = operation.operation.next;
    } while (IS_ARM64 && next % 4 != 0);
    tracee_step(&trial->tracee);
    take_registers(trial);
}

static size_t find(const struct trial *trial, struct access *accesses)
{
    struct stopped_thread thread = {
        &trial->registers, trial->tracee.frames[0], {read_stack, trial}, {read_word, trial}};
    access_finder_find(trial->finder, &thread, accesses);
    return access_finder_find(trial->finder, &thread, accesses);
}

struct score {
    unsigned right;
    unsigned wrong;
    unsigned word_uses;
    unsigned word_stalls;
    unsigned word_writes;
};

static void add_to_score(const struct trial *trial, struct score *score)
{
    struct access accesses[ACCESS_LIMIT];
    size_t count = find(trial, accesses);
    bool is_at_word = trial->last_truth == trial->tracee.word;
    score->word_uses += is_at_word;
    for (const struct access *access = accesses; access < accesses + count; access++) {
        if (access->is_foreseen || access->is_local)
            continue;
        bool is_right = access->address == pair_map_get(&trial->truths, access->code_address, 0);
        *(is_right ? &score->right : &score->wrong) += 1;
        if (is_at_word && access->is_stalled && access->address == trial->tracee.word) {
            score->word_stalls++;
            score->word_writes += access->writes;
        }
    }
}

static struct score run(const struct elf_file *file, const char *name, int step_count)
{
    AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    struct binary *binary = binary_create(fd);
    struct trial trial = {tracee_start(file, name), access_finder_create(binary)};
    struct score score = {0};
    for (int i = 0; i < SETTLING_STEPS + step_count; i++) {
        advance(&trial);
        if (i >= SETTLING_STEPS)
            add_to_score(&trial, &score);
    }
    tracee_end(&trial.tracee);
    pair_map_deinit(&trial.truths);
    access_finder_destroy(trial.finder);
    binary_destroy(binary);
    return score;
}

static bool is_fault(bool is_good, const char *name, struct score score)
{
    if (!is_good || getenv("V"))
        print_error("%s: %u right, %u wrong; of %u uses of the word, %u stall and %u write\n", name,
                    score.right, score.wrong, score.word_uses, score.word_stalls,
                    score.word_writes);
    return !is_good;
}

/* In other code, a loop's first round is taken for a later one. */
static int count_faults(const struct elf_file *file, const char *how_built G_GNUC_UNUSED)
{
    struct score score = run(file, "using_libc", LIBC_STEPS);
    int faults =
        is_fault(score.right > LIBC_STEPS / 4 && score.wrong < score.right / 12, "libc", score);
    for (const struct loop *loop = loops; loop < loops + G_N_ELEMENTS(loops); loop++) {
        score = run(file, loop->name, LOOP_STEPS);
        faults += is_fault(score.wrong == 0 && score.word_uses > 0 &&
                               score.word_stalls == score.word_uses &&
                               score.word_writes == (loop->writes ? score.word_uses : 0),
                           loop->name, score);
    }
    return faults;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        COMPILED_BY("gcc -O0 -static-pie"),        COMPILED_BY("gcc -O2 -static -fno-pie"),
        COMPILED_BY("clang -O0 -static -fno-pie"), COMPILED_BY("clang -O2 -static-pie"),
        COMPILED_BY("g++ -O0 -static-pie"),
    };
    tracing = (struct tracing){"accesses.c", count_faults};
    return argc > 1 ? trace_given_programs(argv + 1) : cmocka_run_group_tests(tests, NULL, NULL);
}
