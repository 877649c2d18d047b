/* Calls into empty_library.c through the procedure linkage table, in a tight loop. */
#include "workload.h"

void do_nothing(void);

FRAME static void call_often(void)
{
    while (thread_cpu_s() < 0.3) {
        for (int round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
            do_nothing();
    }
}

int main(void)
{
    call_often();
    return 0;
}
