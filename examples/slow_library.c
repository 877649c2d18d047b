/* Threads that share nothing estimate pi, and scale well until libtrace.c is preloaded. */
#include "harness.h"

enum {
    THROWS_PER_WORKER = 12000000
};

static atomic_long hits;

static void *throw_darts(void *number)
{
    unsigned seed = (unsigned)*(const int *)number;
    long own_hits = 0;
    for (int throw = 0; throw < THROWS_PER_WORKER; throw ++) {
        double x = rand_r(&seed) / (double)RAND_MAX;
        double y = rand_r(&seed) / (double)RAND_MAX;
        own_hits += x * x + y * y < 1;
    }
    hits += own_hits;
    return NULL;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    run_workers(throw_darts);
    printf("%.3f\n", 4.0 * (double)hits / THROWS_PER_WORKER / worker_count);
    return finish_example();
}
