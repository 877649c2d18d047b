/* The main thread loads an index alone before the workers search it. Fixed: they all load it. */
#include "harness.h"

enum {
    LOAD_UNITS = 600000,
    SEARCH_UNITS = 300000,
};

__attribute__((noinline)) static void load_index(int units)
{
    COMPUTE(units); /* the culprit */
}

static void *load_part(void *unused)
{
    load_index(LOAD_UNITS / worker_count);
    return unused;
}

static void *search(void *unused)
{
    COMPUTE(SEARCH_UNITS);
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    if (is_fixed)
        run_workers(load_part);
    else
        load_index(LOAD_UNITS);
    run_workers(search);
    return finish_example();
}
