/* Six threads each wait once, in different ways and for different times. The main thread ends four
 * of the waits and timers end the others. Prints how long each was blocked, and on what address. */
#include <poll.h>
#include <semaphore.h>

#include "scheduler.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t condition_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int condition_holds;
static sem_t semaphore;
static int pipe_fds[2];

FRAME static void await_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

FRAME static void await_condition(void)
{
    pthread_mutex_lock(&condition_mutex);
    while (!condition_holds)
        pthread_cond_wait(&condition, &condition_mutex);
    pthread_mutex_unlock(&condition_mutex);
}

FRAME static void await_semaphore(void)
{
    sem_wait(&semaphore);
}

FRAME static void await_pipe(void)
{
    char byte;
    require(read(pipe_fds[0], &byte, 1) == 1, "read");
}

FRAME static void await_sleep(void)
{
    sleep_s(0.45);
}

FRAME static void await_poll(void)
{
    poll(NULL, 0, 550);
}

FRAME static void release_mutex(void)
{
    pthread_mutex_unlock(&mutex);
}

FRAME static void release_condition(void)
{
    pthread_mutex_lock(&condition_mutex);
    condition_holds = 1;
    pthread_mutex_unlock(&condition_mutex);
    pthread_cond_signal(&condition);
}

FRAME static void release_semaphore(void)
{
    sem_post(&semaphore);
}

FRAME static void release_pipe(void)
{
    require(write(pipe_fds[1], "x", 1) == 1, "write");
}

/* Keeps the CPU busy, so that the timers fire on top of a thread that has no part in them. */
FRAME static void bystand(double seconds)
{
    double end_s = monotonic_s() + seconds;
    while (monotonic_s() < end_s)
        compute(ROUNDS_PER_CLOCK_READ);
}

static struct waiter {
    const char *name;
    void (*wait)(void);
    const void *object;
    pthread_t thread;
    double blocked_s;
} waiters[] = {
    {.name = "await_mutex", .wait = await_mutex, .object = &mutex},
    {.name = "await_condition", .wait = await_condition, .object = &condition},
    {.name = "await_semaphore", .wait = await_semaphore, .object = &semaphore},
    {.name = "await_pipe", .wait = await_pipe},
    {.name = "await_sleep", .wait = await_sleep},
    {.name = "await_poll", .wait = await_poll},
};

enum {
    WAITER_COUNT = sizeof waiters / sizeof waiters[0]
};

FRAME static void *run_waiter(void *argument)
{
    struct waiter *waiter = argument;
    name_thread(waiter->name);
    double start_s = thread_blocked_s();
    waiter->wait();
    waiter->blocked_s = thread_blocked_s() - start_s;
    return NULL;
}

int main(void)
{
    stay_on_this_cpu();
    require(pipe(pipe_fds) == 0, "pipe");
    sem_init(&semaphore, 0, 0);
    pthread_mutex_lock(&mutex);
    for (int index = 0; index < WAITER_COUNT; index++)
        waiters[index].thread = start_thread(run_waiter, &waiters[index]);

    bystand(0.4);
    release_mutex();
    bystand(0.1);
    release_condition();
    bystand(0.1);
    release_semaphore();
    bystand(0.05);
    release_pipe();

    for (int index = 0; index < WAITER_COUNT; index++) {
        struct waiter *waiter = &waiters[index];
        pthread_join(waiter->thread, NULL);
        printf("%c\"%s\": {\"wait_s\": %f, \"address\": %ju}\n", index ? ',' : '{', waiter->name,
               waiter->blocked_s, (uintmax_t)(uintptr_t)waiter->object);
    }
    puts("}");
    return 0;
}
