/* stubs SECONDS: spends them inside each of three PLT entries. An entry is a single jump, so it is
 * made to jump to itself until a timer ends the loop. x86-64 only; build it with -fno-builtin. */
#include "workload.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#define ENTRY_BYTES 16
#define JUMP_THROUGH_RIP "\xff\x25"
#define JUMP_BYTES 6
#define PAGE_BYTES 4096

#define PLT_ENTRY(function)                                                                        \
    ({                                                                                             \
        char *entry;                                                                               \
        __asm__("lea " #function "@PLT(%%rip), %0" : "=r"(entry));                                 \
        entry;                                                                                     \
    })

static sigjmp_buf after_loop;

static int chosen(void)
{
    return 0;
}

__attribute__((used)) static int (*choose(void))(void)
{
    return chosen;
}

/* Reached through an IRELATIVE relocation, which has no symbol. */
int indirect(void) __attribute__((ifunc("choose")));

static void end_loop(int signal_number)
{
    siglongjmp(after_loop, signal_number);
}

FRAME static void loop_in(char *entry, double seconds)
{
    char *jump = memmem(entry, ENTRY_BYTES, JUMP_THROUGH_RIP, strlen(JUMP_THROUGH_RIP));
    require(jump != NULL, "memmem");
    int32_t displacement = 0;
    memcpy(&displacement, jump + strlen(JUMP_THROUGH_RIP), sizeof displacement);
    char *slot = jump + JUMP_BYTES + displacement;
    char *page = slot - (uintptr_t)slot % PAGE_BYTES;
    require(mprotect(page, PAGE_BYTES, PROT_READ | PROT_WRITE) == 0, "mprotect");
    memcpy(slot, &entry, sizeof entry);

    struct itimerval timer = {.it_value.tv_usec = (suseconds_t)(seconds * 1e6)};
    if (sigsetjmp(after_loop, 1) == 0) {
        require(setitimer(ITIMER_VIRTUAL, &timer, NULL) == 0, "setitimer");
        ((void (*)(void))entry)();
    }
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    require(sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = end_loop}, NULL) == 0, "signal");
    /* A function whose address is also taken goes through .plt.got. */
    long (*volatile address_taken)(long) = labs;
    loop_in(PLT_ENTRY(abs), seconds_argument(argv, 1));
    loop_in(PLT_ENTRY(labs), seconds_argument(argv, 1));
    loop_in(PLT_ENTRY(indirect), seconds_argument(argv, 1));
    return address_taken == NULL;
}
