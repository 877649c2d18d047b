/* parked NAME: calls main > outer > NAME, which reads standard input, itself or through more
 * functions. Each has another kind of frame. First, it prints where each function will return to.
 */
#include <alloca.h>
#include <sys/syscall.h>

#include "workload.h"

/* On arm64, a leaf's caller is looked for only so far up. */
#ifdef __aarch64__
#define LARGE_FRAME_BYTES 900
#else
#define LARGE_FRAME_BYTES 20000
#endif

static char byte;
static volatile int choice = 3;

#define ANNOUNCE() printf("%p ", __builtin_return_address(0))

/* The C library's plainest wrapper, which saves no register. */
INLINED void park(void)
{
    puts("");
    fflush(stdout);
    require(syscall(SYS_read, STDIN_FILENO, &byte, 1) == 1, "read");
}

FRAME static void plain(void)
{
    ANNOUNCE();
    park();
}

/* Leaves return addresses all over the stack, for the next function's locals to hold. */
FRAME static void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
}

FRAME static void large(void)
{
    char local[LARGE_FRAME_BYTES];
    __asm__ volatile("" : : "r"(local) : "memory");
    ANNOUNCE();
    park();
}

FRAME static void take_many(long a, long b, long c, long d, long e, long f, long g, long h, long i)
{
    ANNOUNCE();
    choice = (int)(a + b + c + d + e + f + g + h + i);
    park();
}

FRAME static void pushing(void)
{
    ANNOUNCE();
    take_many(1, 2, 3, 4, 5, 6, 7, 8, choice);
}

FRAME static void switching(void)
{
    ANNOUNCE();
    for (;;) {
        switch (choice) {
        case 0:
            return;
        case 1:
            take_many(1, 2, 3, 4, 5, 6, 7, 8, choice);
            break;
        case 2:
            abort();
        case 3:
            park();
            break;
        case 4:
            litter(4);
            break;
        case 5:
            plain();
            break;
        default:
            choice = 0;
        }
    }
}

FRAME static void growing(void)
{
    char *local = alloca((size_t)choice * 64);
    __asm__ volatile("" : : "r"(local) : "memory");
    ANNOUNCE();
    park();
}

FRAME static void outer(const char *name)
{
    ANNOUNCE();
    litter(200);
    if (strcmp(name, "plain") == 0)
        plain();
    else if (strcmp(name, "large") == 0)
        large();
    else if (strcmp(name, "pushing") == 0)
        pushing();
    else if (strcmp(name, "switching") == 0)
        switching();
    else
        growing();
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    ANNOUNCE();
    outer(argv[1]);
    return 0;
}
