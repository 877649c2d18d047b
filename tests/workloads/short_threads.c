/* short_threads COUNT SECONDS: COUNT threads burn SECONDS between them, one after the other, and
 * then the main thread burns as much. Prints the time of each half and of the process. */
#include <sys/resource.h>

#include "workload.h"

static double each_s, brief_s;

FRAME static void *brief(void *unused)
{
    double start_s = thread_cpu_s();
    double used_s = 0;
    while (used_s < each_s) {
        compute(ROUNDS_PER_CLOCK_READ / 10);
        used_s = thread_cpu_s() - start_s;
    }
    brief_s += used_s;
    return unused;
}

FRAME static double lasting(double seconds)
{
    return burn(seconds);
}

static double process_cpu_s(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
    double before_main_s = process_cpu_s();
    int count = count_argument(argv, 1);
    each_s = seconds_argument(argv, 2) / count;
    for (int index = 0; index < count; index++)
        pthread_join(start_thread(brief, NULL), NULL);
    double lasting_s = lasting(brief_s);
    printf("{\"brief_s\": %f, \"lasting_s\": %f, \"process_s\": %f}\n", brief_s, lasting_s,
           process_cpu_s() - before_main_s);
    return 0;
}
