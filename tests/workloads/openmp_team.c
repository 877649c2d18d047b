/* Two OpenMP threads. With "even" they share the work; with "barrier" one waits there for the
 * other, and with "critical" for the other to leave that section. It prints the CPU time of
 * the work. */
#include "blocking.h"

#define ROUND_S 0.002
/* The runtime must be told to spin for so long. */
#define SPIN_S 0.05

enum {
    ROUNDS = 100
};

static int arrivals;
static int is_inside;
static pthread_t rival;

FRAME static double work(double seconds)
{
    return burn(seconds);
}

int main(int argc UNUSED, char **argv)
{
    double work_s = 0;
#pragma omp parallel num_threads(2) reduction(+ : work_s)
    if (strcmp(argv[1], "even") == 0) {
#pragma omp for schedule(dynamic)
        for (int round = 0; round < 3 * ROUNDS; round++)
            work_s += work(ROUND_S);
    } else if (strcmp(argv[1], "barrier") == 0) {
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp master
            work_s += work(ROUND_S);
#pragma omp barrier
        }
    } else if (__atomic_fetch_add(&arrivals, 1, __ATOMIC_RELAXED) == 0) {
#pragma omp critical
        {
            __atomic_store_n(&is_inside, 1, __ATOMIC_RELAXED);
            while (!__atomic_load_n(&rival, __ATOMIC_RELAXED))
                sleep_s(ROUND_S);
            await_cpu_time(rival, SPIN_S);
        }
    } else {
        while (!__atomic_load_n(&is_inside, __ATOMIC_RELAXED))
            sleep_s(ROUND_S);
        __atomic_store_n(&rival, pthread_self(), __ATOMIC_RELAXED);
#pragma omp critical
        work_s += work(ROUND_S);
    }
    printf("{\"work_s\": %f}\n", work_s);
    return 0;
}
