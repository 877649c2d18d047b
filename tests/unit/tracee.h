/* For tests that step through the loops of a workload, as several compilers build it. A machine
 * without compilers passes the programs as arguments, with -O0 in the name of any that is not
 * optimised. */
#pragma once

#include <glib/gstdio.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <cmocka.h>

#include "symbols/code/operation.h"

enum {
    FRAMES = 32
};

static struct tracing {
    const char *workload;
    int (*count_faults)(const struct elf_file *file, const char *how_built);
} tracing;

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

static struct tracee tracee_start(const struct elf_file *file, const char *name)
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

static void tracee_step(struct tracee *tracee)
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

static void tracee_end(const struct tracee *tracee)
{
    kill(tracee->pid, SIGKILL);
    waitpid(tracee->pid, NULL, 0);
}

/* It is linked statically, so that the libraries' loops are in the same file. */
static void trace_compiled_program(void **state)
{
    const char *compiler = *state;
    g_autofree char *folder = g_dir_make_tmp("weft-loops-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "loops", NULL);
    g_autofree char *command = g_strdup_printf("%s -D_GNU_SOURCE -pthread '%s/%s' -o '%s'",
                                               compiler, WORKLOADS, tracing.workload, path);
    int status = 0;
    assert_true(g_spawn_command_line_sync(command, NULL, NULL, &status, NULL));
    assert_int_equal(status, 0);
    g_autoptr(ElfFile) file = elf_file_open(path);
    int faults = tracing.count_faults(file, compiler);
    g_unlink(path);
    g_rmdir(folder);
    assert_int_equal(faults, 0);
}

#define COMPILED_BY(compiler)                                                                      \
    {                                                                                              \
        compiler, trace_compiled_program, NULL, NULL, compiler                                     \
    }

static void trace_each(void **paths)
{
    int faults = 0;
    for (char **path = *paths; *path; path++) {
        print_error("%s\n", *path);
        g_autoptr(ElfFile) file = elf_file_open(*path);
        faults += tracing.count_faults(file, *path);
    }
    assert_int_equal(faults, 0);
}

static int trace_given_programs(char **paths)
{
    const struct CMUnitTest given[] = {cmocka_unit_test_prestate(trace_each, paths)};
    return cmocka_run_group_tests(given, NULL, NULL);
}
