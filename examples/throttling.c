/* Nothing is wrong with this program. It is broken by running it under a quota of one CPU, and
 * fixed by running it without. */
#include "harness.h"

enum {
    WORK_UNITS = 800000
};

static void *work(void *unused)
{
    COMPUTE(WORK_UNITS);
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    run_workers(work);
    return finish_example();
}
