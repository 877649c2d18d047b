/* Built with different HOT_FUNCTION and FRAME_BYTES, this gives files whose code is at the same
 * addresses but has other names and unwind rules. With AS_PROGRAM it is a program. */
#include "workload.h"

#ifndef HOT_FUNCTION
#define HOT_FUNCTION hot_function
#define FRAME_BYTES 256
#endif

double plugin_run(double seconds);

FRAME static double HOT_FUNCTION(double seconds)
{
    /* Zeroed, so that the wrong rule cannot find a plausible return address. */
    char local[FRAME_BYTES];
    explicit_bzero(local, sizeof local);
    return burn(seconds);
}

FRAME double plugin_run(double seconds)
{
    return HOT_FUNCTION(seconds);
}

#ifdef AS_PROGRAM
int main(void)
{
    plugin_run(0.15);
    return 0;
}
#endif
