/* spinner SECONDS [STATUS | abort | segv]: main > outer > inner > spin, and then the given end. */
#include <signal.h>

#include "workload.h"

FRAME static void inner(double seconds)
{
    spin(seconds);
}

FRAME static void outer(double seconds)
{
    inner(seconds);
}

int main(int argc, char **argv)
{
    outer(seconds_argument(argv, 1));
    if (argc < 3)
        return 0;
    if (strcmp(argv[2], "abort") == 0)
        abort();
    if (strcmp(argv[2], "segv") == 0)
        raise(SIGSEGV);
    return count_argument(argv, 2);
}
