/* Blocks in stacks that have the same innermost address and the same depth in bytes, but other
 * callers. Prints how often it blocked below each. */
#include <alloca.h>

#include "scheduler.h"

enum {
    /* So many that most come after the recorder has learnt the rules, even if it starts late. */
    ROUNDS = 3000,
    SPARE_BYTES = 512
};

FRAME static long nap(void)
{
    long blocks_before = thread_block_count();
    sleep_s(0.00002);
    return thread_block_count() - blocks_before;
}

FRAME static long by_left(void)
{
    return nap();
}

FRAME static long by_right(void)
{
    return nap();
}

FRAME static long inner(size_t bytes, long (*next)(void))
{
    void *volatile room = alloca(bytes);
    (void)room;
    return next();
}

/* The border between the two frames moves, so old return addresses stay behind in the room. */
FRAME static long outer(size_t bytes, long (*next)(void))
{
    void *volatile room = alloca(SPARE_BYTES - bytes);
    (void)room;
    return inner(bytes, next);
}

FRAME static long with_small_frame(long (*next)(void))
{
    return outer(64, next);
}

FRAME static long with_large_frame(long (*next)(void))
{
    return outer(SPARE_BYTES - 64, next);
}

int main(void)
{
    long small_left = 0;
    long small_right = 0;
    long large_left = 0;
    for (int round = 0; round < ROUNDS; round++) {
        small_left += with_small_frame(by_left);
        if (round % 2 == 0)
            small_right += with_small_frame(by_right);
        if (round % 3 == 0)
            large_left += with_large_frame(by_left);
    }
    printf("{\"with_small_frame by_left\": %ld, \"with_small_frame by_right\": %ld, "
           "\"with_large_frame by_left\": %ld}\n",
           small_left, small_right, large_left);
    return 0;
}
