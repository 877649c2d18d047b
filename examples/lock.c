/* Workers compute a cache's values while they hold its lock. Fixed: they hold it only to store. */
#include "harness.h"

enum {
    REQUESTS_PER_WORKER = 1000,
    PARSE_UNITS = 100,
    VALUE_UNITS = 400,
};

static struct {
    long entry_count;
    pthread_mutex_t lock;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

__attribute__((noinline)) static void compute_value(void)
{
    COMPUTE(VALUE_UNITS);
}

__attribute__((noinline)) static void cache_fill(void)
{
    if (is_fixed)
        compute_value();
    pthread_mutex_lock(&cache.lock); /* the culprit */
    if (!is_fixed)
        compute_value();
    cache.entry_count++;
    pthread_mutex_unlock(&cache.lock);
}

static void *serve(void *unused)
{
    for (int request = 0; request < REQUESTS_PER_WORKER; request++) {
        COMPUTE(PARSE_UNITS);
        cache_fill();
    }
    return unused;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    run_workers(serve);
    return finish_example();
}
