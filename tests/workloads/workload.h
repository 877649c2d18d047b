/* What the workloads share: clocks, ways to burn CPU time, and calls that must not fail.
 *
 * A workload prints what it measured of itself as JSON on standard output. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its name, its own code and its own frame at any optimisation level. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define INLINED static inline __attribute__((always_inline))

enum {
    /* Some 0.1 ms, so that reading the clock, a system call, is well under 1% of a spin. */
    ROUNDS_PER_CLOCK_READ = 100000
};

static inline void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(99);
    }
}

static inline double clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double thread_cpu_s(void)
{
    return clock_s(CLOCK_THREAD_CPUTIME_ID);
}

static inline double monotonic_s(void)
{
    return clock_s(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(double seconds)
{
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

static inline double seconds_argument(char **argv, int index)
{
    return strtod(argv[index], NULL);
}

static inline int count_argument(char **argv, int index)
{
    return (int)strtol(argv[index], NULL, 10);
}

INLINED void compute(int rounds)
{
    uint64_t state = 1;
    for (int round = 0; round < rounds; round++) {
        state = state * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(state));
    }
}

/* Burns CPU time inside the calling function. Returns how much, by the thread's CPU clock. */
INLINED double burn(double seconds)
{
    double start_s = thread_cpu_s();
    double used_s = 0;
    while (used_s < seconds) {
        compute(ROUNDS_PER_CLOCK_READ);
        used_s = thread_cpu_s() - start_s;
    }
    return used_s;
}

/* The same in a frame of its own. */
__attribute__((unused)) FRAME static double spin(double seconds)
{
    return burn(seconds);
}

static inline void sleep_s(double seconds)
{
    struct timespec duration = to_timespec(seconds);
    require(nanosleep(&duration, NULL) == 0, "nanosleep");
}

static inline pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, routine, argument);
    require(errno == 0, "pthread_create");
    return thread;
}

static inline void name_thread(const char *name)
{
    errno = pthread_setname_np(pthread_self(), name);
    require(errno == 0, "pthread_setname_np");
}
