/* Waits whose order does not depend on the machine's speed: each ends only after its thread has
 * been seen asleep. Prints the ids of its threads. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "scheduler.h"

/* Long enough for a collector that only polls. If the host stalls the guest, that ends one round.
 */
static const int hold_rounds = 40;
static const double round_s = 0.01;

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];
static atomic_int waiter_tid;
static atomic_bool has_napped;

static bool is_asleep(int tid)
{
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
    int fd = open(text, O_RDONLY);
    require(read(fd, text, sizeof text - 1) > 0, "read");
    close(fd);
    return strstr(text, ") S ") != NULL;
}

FRAME static void *take_lock(void *unused)
{
    waiter_tid = gettid();
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    return unused;
}

FRAME static void release_lock(void)
{
    pthread_mutex_unlock(&ledger_lock);
}

FRAME static void *read_pipe(void *unused)
{
    waiter_tid = gettid();
    require(read(pipe_ends[0], &(char){0}, 1) == 1, "read");
    return unused;
}

FRAME static void write_pipe(void)
{
    require(write(pipe_ends[1], "", 1) == 1, "write");
}

FRAME static int keep_waiting(void *(*wait)(void *), void (*end_wait)(void))
{
    waiter_tid = 0;
    pthread_t waiter = start_thread(wait, NULL);
    while (!waiter_tid || !is_asleep(waiter_tid))
        sched_yield();
    for (int round = 0; round < hold_rounds; round++)
        spin(round_s);
    end_wait();
    pthread_join(waiter, NULL);
    return waiter_tid;
}

FRAME static void *nap(void *unused)
{
    for (int round = 0; round < 20; round++)
        sleep_s(0.01);
    has_napped = true;
    return unused;
}

/* The napper's timer interrupts this thread, in its own code and in the kernel's. */
FRAME static void stand_by(void)
{
    stay_on_this_cpu();
    pthread_t napper = start_thread(nap, NULL);
    while (!has_napped) {
        compute(100);
        thread_cpu_s();
    }
    pthread_join(napper, NULL);
}

int main(void)
{
    require(pipe(pipe_ends) == 0, "pipe");
    pthread_mutex_lock(&ledger_lock);
    int locker = keep_waiting(take_lock, release_lock);
    int reader = keep_waiting(read_pipe, write_pipe);
    stand_by();
    printf("{\"main\": %d, \"locker\": %d, \"reader\": %d}\n", getpid(), locker, reader);
    return 0;
}
