/* Batches of 32 threads allocate and free. Prints how often they blocked while they did. */
#include "scheduler.h"

enum {
    BATCH_SIZE = 32,
    ENOUGH_BLOCKS = 200,
    BATCH_LIMIT = 50,
    /* Too large for the threads' own caches in glibc. */
    BLOCK_BYTES = 4000
};

static pthread_barrier_t batch_started;
static _Atomic long block_count;

FRAME static void churn(void)
{
    for (int round = 0; round < 20000; round++) {
        void *volatile block = malloc(BLOCK_BYTES);
        free(block);
    }
}

FRAME static void *allocate(void *unused)
{
    pthread_barrier_wait(&batch_started);
    long blocks_before = thread_block_count();
    churn();
    block_count += thread_block_count() - blocks_before;
    return unused;
}

int main(void)
{
    pthread_barrier_init(&batch_started, NULL, BATCH_SIZE);
    for (int batch = 0; batch < BATCH_LIMIT && block_count < ENOUGH_BLOCKS; batch++) {
        pthread_t threads[BATCH_SIZE];
        for (int index = 0; index < BATCH_SIZE; index++)
            threads[index] = start_thread(allocate, NULL);
        for (int index = 0; index < BATCH_SIZE; index++)
            pthread_join(threads[index], NULL);
    }
    printf("{\"wait_count\": %ld}\n", (long)block_count);
    return 0;
}
