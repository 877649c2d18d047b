/* A small program for the reports. `early` and then `late` call `shared`, which has a costly and a
 * cheap line; a pause parts them; and two helper threads run after both. Prints the times. */
#include "workload.h"

static double costly_s, cheap_s, pause_s;

INLINED void inlined_step(void)
{
    cheap_s += burn(0.05); /* cheap line */
}

FRAME static void shared(void)
{
    costly_s += burn(0.1); /* costly line */
    inlined_step();
}

FRAME static void early(void)
{
    shared();
    shared();
}

FRAME static void late(void)
{
    shared();
}

FRAME static void pause_between(void)
{
    double start_s = monotonic_s();
    sleep_s(0.3);
    pause_s = monotonic_s() - start_s;
}

FRAME static void *help(void *name)
{
    name_thread(name);
    spin(0.1);
    return NULL;
}

int main(void)
{
    early();
    pause_between();
    late();
    pthread_t first = start_thread(help, "helper-1");
    pthread_t second = start_thread(help, "helper-2");
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("{\"costly_s\": %f, \"cheap_s\": %f, \"pause_s\": %f}\n", costly_s, cheap_s, pause_s);
    return 0;
}
