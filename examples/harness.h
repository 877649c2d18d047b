/* What the examples share. Each is broken unless its argument is "fixed", runs a worker on each
 * CPU, and keeps a pool of idle threads beside them, as large programs do. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    IDLE_THREAD_COUNT = 200,
    LEAST_WORKERS = 2,
    MOST_WORKERS = 8,
    ROUNDS_PER_UNIT = 1000, /* about a microsecond */
};

static bool is_fixed;
static int worker_count;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_job;
    bool is_closing;
    pthread_t threads[IDLE_THREAD_COUNT];
} idle_pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_job = PTHREAD_COND_INITIALIZER};

static inline void check(bool succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        _exit(1);
    }
}

/* Stands for real work. Like a macro, it counts as part of the line that calls it. */
#define COMPUTE(units)                                                                             \
    for (uint64_t round = (uint64_t)(units)*ROUNDS_PER_UNIT, state = 1; round > 0; round--) {      \
        state = state * 6364136223846793005U + 1;                                                  \
        __asm__ volatile("" : "+r"(state));                                                        \
    }

static inline void *await_jobs(void *unused)
{
    pthread_mutex_lock(&idle_pool.lock);
    while (!idle_pool.is_closing)
        pthread_cond_wait(&idle_pool.has_job, &idle_pool.lock);
    pthread_mutex_unlock(&idle_pool.lock);
    return unused;
}

static inline void start_example(int argc, char **argv)
{
    is_fixed = argc > 1 && strcmp(argv[1], "fixed") == 0;
    cpu_set_t cpus;
    worker_count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MOST_WORKERS;
    worker_count = worker_count < LEAST_WORKERS ? LEAST_WORKERS : worker_count;
    worker_count = worker_count > MOST_WORKERS ? MOST_WORKERS : worker_count;
    for (int i = 0; i < IDLE_THREAD_COUNT; i++)
        check(pthread_create(&idle_pool.threads[i], NULL, await_jobs, NULL) == 0, "pthread_create");
}

/* Each gets a pointer to its number, an int. */
static inline void run_workers(void *(*routine)(void *))
{
    pthread_t threads[MOST_WORKERS];
    int numbers[MOST_WORKERS];
    const int count = worker_count;
    for (int i = 0; i < count; i++) {
        numbers[i] = i;
        check(pthread_create(&threads[i], NULL, routine, &numbers[i]) == 0, "pthread_create");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static inline int finish_example(void)
{
    pthread_mutex_lock(&idle_pool.lock);
    idle_pool.is_closing = true;
    pthread_cond_broadcast(&idle_pool.has_job);
    pthread_mutex_unlock(&idle_pool.lock);
    for (int i = 0; i < IDLE_THREAD_COUNT; i++)
        pthread_join(idle_pool.threads[i], NULL);
    return 0;
}
