/* Each worker gets a block of a triangle's rows, so the last has the most to do. Fixed: they take
 * the rows in turn. */
#include "harness.h"

enum {
    ROW_COUNT = 400,
    PASS_COUNT = 16,
};

static pthread_barrier_t pass_done;

__attribute__((noinline)) static void relax_row(int row)
{
    COMPUTE(row); /* the culprit */
}

static void *relax(void *number)
{
    int worker = *(const int *)number;
    for (int pass = 0; pass < PASS_COUNT; pass++) {
        for (int row = 0; row < ROW_COUNT; row++) {
            if (worker == (is_fixed ? row % worker_count : row * worker_count / ROW_COUNT))
                relax_row(row);
        }
        pthread_barrier_wait(&pass_done);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    start_example(argc, argv);
    pthread_barrier_init(&pass_done, NULL, worker_count);
    run_workers(relax);
    return finish_example();
}
