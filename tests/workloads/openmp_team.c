/* Two OpenMP threads. With "even" they share the work; with "barrier" one waits there for the
 * other, and with "critical" they take turns. It prints the CPU time of the work. */
#include "workload.h"

#define ROUND_S 0.002

enum {
    ROUNDS = 100
};

FRAME static double work(double seconds)
{
    return burn(seconds);
}

int main(int argc, char **argv)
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
    } else {
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical
            work_s += work(ROUND_S);
        }
    }
    printf("{\"work_s\": %f}\n", work_s);
    return 0;
}
