/* handlers plain|nested|alternate|entry: spins inside a signal handler. */
#include <signal.h>

#include "workload.h"

static const double spin_s = 0.2;

FRAME static void spinning_handler(int number)
{
    (void)number;
    spin(spin_s);
}

FRAME static void raising_handler(int number)
{
    (void)number;
    raise(SIGUSR1);
}

FRAME static void exiting_handler(int number)
{
    (void)number;
    spin(spin_s);
    _exit(0);
}

FRAME static void interrupted(int number)
{
    raise(number);
}

/* Faults on its first instruction, so the address before that belongs to another function. */
void faults_at_entry(void);
#ifdef __x86_64__
__asm__(".pushsection .text\n"
        ".type neighbour, @function\n"
        "neighbour:\n"
        ".cfi_startproc\n"
        "sub $72, %rsp\n"
        ".cfi_adjust_cfa_offset 72\n"
        "hlt\n"
        ".cfi_endproc\n"
        ".size neighbour, . - neighbour\n"
        ".globl faults_at_entry\n"
        ".type faults_at_entry, @function\n"
        "faults_at_entry:\n"
        ".cfi_startproc\n"
        "ud2\n"
        ".cfi_endproc\n"
        ".size faults_at_entry, . - faults_at_entry\n"
        ".popsection\n");
#else
void faults_at_entry(void)
{
    raise(SIGILL);
}
#endif

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    require(sigaction(number, &action, NULL) == 0, "sigaction");
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    handle(SIGUSR1, spinning_handler);
    handle(SIGUSR2, raising_handler);
    handle(SIGILL, exiting_handler);
    if (strcmp(argv[1], "alternate") == 0) {
        static char memory[1 << 16];
        stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
        require(sigaltstack(&stack, NULL) == 0, "sigaltstack");
    }
    if (strcmp(argv[1], "entry") == 0)
        faults_at_entry();
    interrupted(strcmp(argv[1], "nested") == 0 ? SIGUSR2 : SIGUSR1);
    return 0;
}
