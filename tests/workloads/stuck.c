/* Threads that wait for longer than any test: two in a deadlock, and others in a sleep, a timed
 * wait, a callback of libc and a signal handler. Prints its pid and the locks' addresses. */
#include <signal.h>

#include "workload.h"

enum {
    LONG_WAIT_S = 600
};

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

FRAME static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
}

FRAME static void *wants_right(void *unused)
{
    name_thread(__func__);
    lock_both(&left, &right);
    return unused;
}

FRAME static void *wants_left(void *unused)
{
    name_thread(__func__);
    lock_both(&right, &left);
    return unused;
}

FRAME static void *sleeps(void *unused)
{
    name_thread(__func__);
    sleep_s(LONG_WAIT_S);
    return unused;
}

FRAME static void *waits_timed(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    name_thread(__func__);
    struct timespec deadline = to_timespec(clock_s(CLOCK_REALTIME) + LONG_WAIT_S);
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&never, &mutex, &deadline) == 0)
        continue;
    return unused;
}

FRAME static int compare_slowly(const void *first, const void *second)
{
    sleep_s(LONG_WAIT_S);
    return *(const char *)first - *(const char *)second;
}

FRAME static void *sorts(void *unused)
{
    name_thread(__func__);
    char letters[] = "some letters to put in order";
    qsort(letters, sizeof letters, 1, compare_slowly);
    return unused;
}

FRAME static void handle_slowly(int number)
{
    (void)number;
    sleep(LONG_WAIT_S);
}

FRAME static void *handles(void *unused)
{
    name_thread(__func__);
    signal(SIGUSR1, handle_slowly);
    raise(SIGUSR1);
    return unused;
}

int main(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start_thread(wants_left, NULL);
    start_thread(wants_right, NULL);
    start_thread(waits_timed, NULL);
    start_thread(sorts, NULL);
    start_thread(handles, NULL);
    pthread_t sleeper = start_thread(sleeps, NULL);
    printf("{\"pid\": %d, \"wants_left\": \"%p\", \"wants_right\": \"%p\"}\n", getpid(),
           (void *)&left, (void *)&right);
    fflush(stdout);
    pthread_join(sleeper, NULL);
    return 0;
}
