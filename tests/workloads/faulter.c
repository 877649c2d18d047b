/* One thread takes page faults while the other keeps changing the protection of those pages. */
#include <stdbool.h>
#include <sys/mman.h>

#include "scheduler.h"

enum {
    AREA_SIZE = 16 << 20,
    PAGE_SIZE = 4096,
    ROUNDS = 1000,
    ENOUGH_BLOCKS = 100
};

static char *area;
static _Atomic bool stopping;

FRAME static void touch_pages(void)
{
    for (size_t offset = 0; offset < AREA_SIZE; offset += PAGE_SIZE)
        area[offset] = 1;
}

FRAME static void *fault(void *unused)
{
    while (!stopping) {
        touch_pages();
        madvise(area, AREA_SIZE, MADV_DONTNEED);
    }
    return unused;
}

int main(void)
{
    const int usable = PROT_READ | PROT_WRITE;
    area = mmap(NULL, AREA_SIZE, usable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(area != MAP_FAILED, "mmap");
    pthread_t thread = start_thread(fault, NULL);
    long block_count = 0;
    for (int round = 0; round < ROUNDS || block_count < ENOUGH_BLOCKS; round++) {
        long blocks_before = thread_block_count();
        mprotect(area, AREA_SIZE, round % 2 ? usable : usable | PROT_EXEC);
        block_count += thread_block_count() - blocks_before;
        sleep_s(0.0001);
    }
    stopping = true;
    pthread_join(thread, NULL);
    return 0;
}
