/* Unwinds workloads/parked.c from what /proc tells of a blocked thread, and compares the result
 * with the return addresses that the program has printed. A machine without compilers passes the
 * programs as arguments. */
#include "symbols/unwind/unwinder.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "base/cleanup.h"

enum {
    FRAME_LIMIT = 32,
    COPY_SIZE = 64 << 10,
};

struct parked {
    struct binary *binary;
    GPid pid;
    int input;
    GStrv returns; /* the outermost first */
    struct stack_copy copy;
    uint8_t bytes[COPY_SIZE];
};

static bool find_code(void *context, uint64_t runtime_address, struct code_place *place)
{
    *place = (struct code_place){context, runtime_address};
    return elf_file_is_code(binary_file(context), runtime_address);
}

/* The last two words are the stack pointer and the instruction pointer. */
static struct registers await_read(GPid pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/syscall", pid);
    for (;; g_usleep(1000)) {
        g_autofree char *text = NULL;
        assert_true(g_file_get_contents(path, &text, NULL, NULL));
        g_auto(GStrv) words = g_strsplit(text, " ", 0);
        if (g_strv_length(words) != 9 || g_ascii_strtoll(words[0], NULL, 0) != SYS_read)
            continue;
        struct registers registers = {0};
        registers_set(&registers, REGISTER_STACK_POINTER, g_ascii_strtoull(words[7], NULL, 0));
        registers_set(&registers, REGISTER_INSTRUCTION_POINTER,
                      g_ascii_strtoull(words[8], NULL, 0));
        return registers;
    }
}

static void park(struct parked *parked, const char *program, const char *name)
{
    int output = -1;
    assert_true(g_spawn_async_with_pipes(NULL, (char *[]){(char *)program, (char *)name, NULL},
                                         NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &parked->pid,
                                         &parked->input, &output, NULL, NULL));
    char line[256] = "";
    assert_true(read(output, line, sizeof line - 1) > 0);
    close(output);
    parked->returns = g_strsplit(g_strstrip(line), " ", 0);

    struct registers registers = await_read(parked->pid);
    uint64_t address = registers.values[REGISTER_STACK_POINTER];
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", parked->pid);
    AUTO_CLOSE int memory = open(path, O_RDONLY);
    ssize_t size = pread(memory, parked->bytes, COPY_SIZE, (off_t)address);
    assert_true(size > 0);
    parked->copy = (struct stack_copy){registers, address, parked->bytes, (size_t)size};
}

static void release(struct parked *parked)
{
    kill(parked->pid, SIGKILL);
    waitpid(parked->pid, NULL, 0);
    close(parked->input);
    g_strfreev(parked->returns);
}

static void count_frame(void *count, const struct registers *registers, uint64_t frame_address)
{
    assert_true(frame_address >= registers->values[REGISTER_STACK_POINTER]);
    ++*(size_t *)count;
}

/* The first two frames are the C library's wrapper and the function that called it. */
static void check_whole(struct parked *parked)
{
    struct unwinder unwinder = {find_code, NULL, parked->binary};
    uint64_t addresses[FRAME_LIMIT];
    struct walk walk = {addresses, FRAME_LIMIT};
    unwind(&unwinder, &parked->copy, &walk);
    assert_int_equal(walk.end, WALK_STOPPED);
    assert_int_equal(walk.stop, UNWIND_ENTRY);
    size_t count = g_strv_length(parked->returns);
    assert_true(walk.count > count + 1);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(addresses[count + 1 - i] + 1,
                         g_ascii_strtoull(parked->returns[i], NULL, 0));

    size_t visited = 0;
    unwind_registers(&unwinder, &parked->copy,
                     &(struct frame_visitor){count_frame, &visited, FRAME_LIMIT});
    assert_int_equal(visited, walk.count - 1);
}

static void check_cut(struct parked *parked)
{
    uint64_t addresses[FRAME_LIMIT];
    struct walk walk = {addresses, FRAME_LIMIT};
    unwind(&(struct unwinder){find_code, NULL, parked->binary}, &parked->copy, &walk);
    assert_int_equal(walk.end, WALK_LACKS_REGISTER);
    assert_true(walk.count <= 2);
}

static void check_program(const char *program)
{
    static const char *const fixed_frames[] = {"plain", "large", "pushing", "switching"};
    AUTO_CLOSE int fd = open(program, O_RDONLY);
    g_autofree struct parked *parked = g_new(struct parked, 1);
    parked->binary = binary_create(fd);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_frames); i++) {
        park(parked, program, fixed_frames[i]);
        check_whole(parked);
        release(parked);
    }
    park(parked, program, "growing");
    check_cut(parked);
    release(parked);
    binary_destroy(parked->binary);
}

/* It is linked statically, so that all its code is in one file and at that file's addresses. */
static void stacks_are_right_or_cut(void **state)
{
    g_autofree char *folder = g_dir_make_tmp("weft-parked-XXXXXX", NULL);
    g_autofree char *program = g_build_filename(folder, "parked", NULL);
    g_autofree char *command =
        g_strdup_printf("%s -static -fno-pie -D_GNU_SOURCE '%s/parked.c' -o '%s'",
                        (const char *)*state, WORKLOADS, program);
    int status = 0;
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
    check_program(program);
    g_unlink(program);
    g_rmdir(folder);
}

static void given_programs_are_right_or_cut(void **state)
{
    for (char **path = *state; *path; path++)
        check_program(*path);
}

#define COMPILED_BY(compiler)                                                                      \
    {                                                                                              \
        compiler, stacks_are_right_or_cut, NULL, NULL, compiler                                    \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest given[] = {
        cmocka_unit_test_prestate(given_programs_are_right_or_cut, argv + 1)};
    if (argc > 1)
        return cmocka_run_group_tests(given, NULL, NULL);
    const struct CMUnitTest tests[] = {
        COMPILED_BY("gcc -O0"),
        COMPILED_BY("gcc -O2"),
        COMPILED_BY("gcc -O2 -fno-omit-frame-pointer -fstack-protector-all"),
        COMPILED_BY("clang -O0"),
        COMPILED_BY("clang -O2 -fno-omit-frame-pointer"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
