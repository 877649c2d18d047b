/* Six threads wait on one condition variable by 4,096 different call paths, each spelt by a
 * number's bits as calls of `zero` and `one`. Prints the numbers of the paths that really blocked.
 */
#include <stdbool.h>

#include "scheduler.h"

enum {
    WAITER_COUNT = 6,
    PATH_BITS = 12,
    PATH_COUNT = 1 << PATH_BITS
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static _Atomic int next_path;
static bool blocked[PATH_COUNT];

FRAME static void wait_briefly(int path)
{
    long blocks_before = thread_block_count();
    struct timespec deadline = to_timespec(clock_s(CLOCK_REALTIME) + 0.0003);
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&never, &mutex, &deadline);
    pthread_mutex_unlock(&mutex);
    blocked[path] = thread_block_count() > blocks_before;
}

static void zero(int path, int bits_left);
static void one(int path, int bits_left);
static void (*const steps[])(int path, int bits_left) = {zero, one};

INLINED void follow(int path, int bits_left)
{
    if (bits_left == 0)
        wait_briefly(path);
    else
        steps[(path >> (bits_left - 1)) & 1](path, bits_left - 1);
}

FRAME static void zero(int path, int bits_left)
{
    follow(path, bits_left);
}

FRAME static void one(int path, int bits_left)
{
    follow(path, bits_left);
}

FRAME static void *take_paths(void *unused)
{
    for (int path = next_path++; path < PATH_COUNT; path = next_path++)
        follow(path, PATH_BITS);
    return unused;
}

int main(void)
{
    pthread_t waiters[WAITER_COUNT];
    for (int index = 0; index < WAITER_COUNT; index++)
        waiters[index] = start_thread(take_paths, NULL);
    for (int index = 0; index < WAITER_COUNT; index++)
        pthread_join(waiters[index], NULL);
    int printed = 0;
    for (int path = 0; path < PATH_COUNT; path++) {
        if (blocked[path])
            printf("%c%d", printed++ ? ',' : '[', path);
    }
    puts("]");
    return 0;
}
