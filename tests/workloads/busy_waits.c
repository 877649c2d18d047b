/* Waits in turn in several busy ways, and works in loops that look much like them. Each function
 * runs in a thread of its own name, for the same CPU time, and then the main thread ends it. */
#include <stdatomic.h>

#include "blocking.h"

#ifndef TURN_S
#define TURN_S 0.08
#endif

#ifdef __aarch64__
#define PAUSE "yield"
#else
#define PAUSE "pause"
#endif

enum {
    VALUE_COUNT = 4096
};

static pthread_spinlock_t spin_lock;
static atomic_int own_lock;
static atomic_int is_done;
static volatile int plain_flag;
static volatile long sink;
static atomic_long counter;
static int values[VALUE_COUNT];

FRAME static void spin_pthread(void)
{
    pthread_spin_lock(&spin_lock);
    pthread_spin_unlock(&spin_lock);
}

FRAME static void spin_exchange(void)
{
    while (atomic_exchange(&own_lock, 1))
        continue;
}

FRAME static void spin_pause(void)
{
    while (!atomic_load(&is_done))
        __asm__ volatile(PAUSE);
}

FRAME static void spin_plain(void)
{
    while (!plain_flag)
        continue;
}

FRAME static void spin_yield(void)
{
    while (!atomic_load(&is_done))
        sched_yield();
}

FRAME static void work_compute(void)
{
    uint64_t state = 1;
    while (!atomic_load(&is_done))
        state = state * 6364136223846793005U + 1;
    sink = (long)state;
}

FRAME static void work_search(void)
{
    while (!plain_flag) {
        long index = 0;
        while (index < VALUE_COUNT && values[index] == 0)
            index++;
        sink = index;
    }
}

FRAME static void work_count(void)
{
    while (!plain_flag)
        atomic_fetch_add(&counter, 1);
}

static const struct turn {
    const char *name;
    void (*routine)(void);
} turns[] = {
    {"spin_pthread", spin_pthread}, {"spin_exchange", spin_exchange},
    {"spin_pause", spin_pause},     {"spin_plain", spin_plain},
    {"spin_yield", spin_yield},     {"work_compute", work_compute},
    {"work_search", work_search},   {"work_count", work_count},
};

static void *take_turn(void *pointer)
{
    const struct turn *turn = pointer;
    name_thread(turn->name);
    turn->routine();
    return NULL;
}

static void set_done(int value)
{
    atomic_store(&own_lock, !value);
    atomic_store(&is_done, value);
    plain_flag = value;
    (value ? pthread_spin_unlock : pthread_spin_lock)(&spin_lock);
}

int main(int argc, char **argv UNUSED)
{
    values[VALUE_COUNT - 1] = argc;
    pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++) {
        set_done(0);
        pthread_t thread = start_thread(take_turn, (void *)&turns[i]);
        await_cpu_time(thread, TURN_S);
        set_done(1);
        join(thread);
    }
    return 0;
}
