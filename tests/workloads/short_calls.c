/* short_calls: main > repeat > choose > leaf, all so short that many samples land in prologues and
 * epilogues. Most of choose is reached only through a jump table. */
#include "workload.h"

static volatile unsigned sink;

FRAME static unsigned leaf(unsigned value)
{
    return value * 3 + sink;
}

FRAME static unsigned choose(unsigned value)
{
    switch (value % 8) {
    case 0:
        return leaf(value) + value;
    case 1:
        return leaf(value + 1) ^ 5;
    case 2:
        return leaf(value * 7) - 2;
    case 3:
        return leaf(leaf(value)) * 9;
    case 4:
        return leaf(~value) >> 1;
    default:
        return value;
    }
}

FRAME static void repeat(void)
{
    for (unsigned round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
        sink = choose(round);
}

FRAME int main(void)
{
    while (thread_cpu_s() < 0.2)
        repeat();
    return 0;
}
