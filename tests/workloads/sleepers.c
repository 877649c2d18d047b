/* sleepers COUNT: that many threads, and the first, sleep for longer than any test. */
#include "workload.h"

FRAME static void *doze(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    for (int index = 0; index < count_argument(argv, 1); index++)
        start_thread(doze, NULL);
    pause();
    return 0;
}
