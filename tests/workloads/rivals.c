/* Three threads compete for one CPU. Prints the time that each was kept from it, by the others
 * or by a hypervisor. */
#include "scheduler.h"

enum {
    RIVAL_COUNT = 3
};

static struct rival {
    pthread_t thread;
    int tid;
    double ready_s;
} rivals[RIVAL_COUNT];

FRAME static void *compete(void *argument)
{
    struct rival *rival = argument;
    rival->tid = gettid();
    double start_s = thread_blocked_s();
    spin(0.25);
    /* It never blocks, so what the scheduler counts neither as running nor as ready was stolen. */
    double stolen_s = thread_blocked_s() - start_s;
    rival->ready_s = thread_ready_s() + stolen_s;
    return NULL;
}

int main(void)
{
    stay_on_this_cpu();
    for (int index = 0; index < RIVAL_COUNT; index++)
        rivals[index].thread = start_thread(compete, &rivals[index]);
    for (int index = 0; index < RIVAL_COUNT; index++) {
        pthread_join(rivals[index].thread, NULL);
        printf("%c{\"tid\": %d, \"ready_s\": %f}\n", index ? ',' : '[', rivals[index].tid,
               rivals[index].ready_s);
    }
    puts("]");
    return 0;
}
