/* recursion DEPTH SECONDS: spins under DEPTH frames of FRAME_BYTES each. */
#include "workload.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 256
#endif

FRAME static void descend(int depth, double seconds)
{
    /* Left untouched, so that most pages of a large frame are absent. */
    char local[FRAME_BYTES];
    __asm__ volatile("" : : "r"(local) : "memory");
    if (depth > 1)
        descend(depth - 1, seconds);
    else
        spin(seconds);
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
    descend(count_argument(argv, 1), seconds_argument(argv, 2));
    return 0;
}
