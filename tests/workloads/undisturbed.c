/* undisturbed SECONDS: one thread counts how often epoll_wait is interrupted, while another spins
 * and forks. */
#include <sys/epoll.h>
#include <sys/wait.h>

#include "workload.h"

static _Atomic int finished;
static int wait_count, interrupted_count;

FRAME static void *count_interruptions(void *unused)
{
    int epoll = epoll_create1(0);
    while (!finished) {
        struct epoll_event event;
        wait_count++;
        if (epoll_wait(epoll, &event, 1, 2) < 0)
            interrupted_count++;
    }
    return unused;
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    pthread_t counter = start_thread(count_interruptions, NULL);
    double end_s = monotonic_s() + seconds_argument(argv, 1);
    while (monotonic_s() < end_s) {
        spin(0.005);
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        require(waitpid(child, NULL, 0) == child, "waitpid");
    }
    finished = 1;
    pthread_join(counter, NULL);
    printf("{\"waits\": %d, \"interrupted\": %d}\n", wait_count, interrupted_count);
    return 0;
}
