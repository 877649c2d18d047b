/* A reporter polls a flag, and takes a CPU from the workers. Fixed: it waits on a semaphore. */
#include <semaphore.h>

#include "harness.h"

enum {
    JOBS_PER_WORKER = 500,
    JOB_UNITS = 1000,
};

static atomic_int next_job;
static atomic_bool is_done;
static sem_t done;

__attribute__((noinline)) static void *report_when_done(void *unused)
{
    if (is_fixed)
        sem_wait(&done);
    while (!is_done) { /* the culprit */
    }
    return unused;
}

static void *work(void *unused)
{
    while (next_job++ < JOBS_PER_WORKER * worker_count)
        COMPUTE(JOB_UNITS);
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    sem_init(&done, 0, 0);
    pthread_t reporter;
    check(pthread_create(&reporter, NULL, report_when_done, NULL) == 0, "pthread_create");
    run_workers(work);
    is_done = true;
    sem_post(&done);
    pthread_join(reporter, NULL);
    return finish_example();
}
