/* Workers pause after every job, to be kind to a service that is long gone. Fixed: they do not. */
#include "harness.h"

enum {
    JOBS_PER_WORKER = 250,
    JOB_UNITS = 2000,
    PAUSE_MICROSECONDS = 2000,
};

__attribute__((noinline)) static void back_off(void)
{
    check(usleep(PAUSE_MICROSECONDS) == 0, "usleep"); /* the culprit */
}

static void *work(void *unused)
{
    for (int job = 0; job < JOBS_PER_WORKER; job++) {
        COMPUTE(JOB_UNITS);
        if (!is_fixed)
            back_off();
    }
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    run_workers(work);
    return finish_example();
}
