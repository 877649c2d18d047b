/* Spends its time in the vdso. The coarse clock needs no system call on any machine. */
#include "workload.h"

FRAME static void read_clocks(void)
{
    while (thread_cpu_s() < 0.3) {
        for (int round = 0; round < 10000; round++) {
            clock_s(CLOCK_MONOTONIC);
            clock_s(CLOCK_MONOTONIC_COARSE);
        }
    }
}

int main(void)
{
    read_clocks();
    return 0;
}
