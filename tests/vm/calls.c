/* Makes short calls, so that samples fall in prologues, leaves and the vdso. Then
 * a signal interrupts a leaf. Prints whether the machine signs return addresses. */
#include <signal.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/time.h>

#include "workload.h"

static const double turn_s = 0.4;
/* Under emulation, the recorder can take over a second to teach the kernel its first rule. */
static const int turn_count = 2;

static volatile sig_atomic_t is_handled;

FRAME static void leaf(void)
{
    compute(40);
}

/* Two callers at one depth, which only a leaf's link register tells apart. */
FRAME static void left(void)
{
    leaf();
}

FRAME static void right(void)
{
    leaf();
}

FRAME static void read_clock(void)
{
    clock_s(CLOCK_MONOTONIC);
    clock_s(CLOCK_MONOTONIC_COARSE);
}

FRAME static void repeat(void (*routine)(void))
{
    for (double end_s = thread_cpu_s() + turn_s; thread_cpu_s() < end_s;) {
        for (int round = 0; round < 1000; round++)
            routine();
    }
}

FRAME static void handle(int number)
{
    spin(turn_s);
    is_handled = number;
}

FRAME static void await_signal(void)
{
    while (!is_handled)
        continue;
}

static bool can_sign(void)
{
#ifdef __aarch64__
    return getauxval(AT_HWCAP) & HWCAP_PACA;
#else
    return false;
#endif
}

int main(void)
{
    for (int turn = 0; turn < turn_count; turn++) {
        repeat(left);
        repeat(right);
        repeat(read_clock);
    }
    signal(SIGVTALRM, handle);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    await_signal();
    printf("{\"can_sign\": %s}\n", can_sign() ? "true" : "false");
    return 0;
}
