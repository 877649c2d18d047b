/* loops NAME: runs one loop for ever, for a tracer to step through. It is both C and C++. Before
 * the loop it stops at a breakpoint, with the address of the word that the loop is about in rax or
 * x0. */
#include <stdbool.h>

#include "traced.h"

#ifdef __cplusplus
#include <atomic>
using namespace std;
#else
#include <stdatomic.h>
#endif

/* Nothing ever releases the locks or raises the flags. */
static struct shared {
    atomic_int stop;
    atomic_int held;
    atomic_int next_ticket;
    atomic_int serving;
    atomic_int arrived;
    atomic_int sense;
    atomic_int counter;
    atomic_bool flag;
    atomic_bool busy;
    volatile int plain;
    volatile int slots[8];
    pthread_spinlock_t spin_lock;
    pthread_mutex_t mutex;
} all;

static struct node {
    struct node *next;
} ring = {&ring};

static char text[4096];
static volatile long sink;
static volatile int one = 1;

#ifdef __aarch64__
#define PAUSE() __asm__ volatile("yield" : : : "memory")
#define READ_CLOCK()                                                                               \
    ({                                                                                             \
        uint64_t now;                                                                              \
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(now));                                        \
        now;                                                                                       \
    })
#else
#define READ_CLOCK() __builtin_ia32_rdtsc()
#define PAUSE() __asm__ volatile("pause" : : : "memory")
#endif
#define LOOP(name) FRAME static void name(__attribute__((unused)) struct shared *shared)

FRAME static void relax(void)
{
    PAUSE();
}

LOOP(global_flag)
{
    BEGIN(&all.plain);
    while (!all.plain) {
    }
}

LOOP(atomic_flag_load)
{
    BEGIN(&shared->flag);
    while (!atomic_load(&shared->flag)) {
    }
}

LOOP(stack_flag)
{
    volatile int done = 0;
    BEGIN(&done);
    while (!done) {
    }
}

LOOP(indexed_flag)
{
    long index = one;
    BEGIN(&shared->slots[index]);
    while (!shared->slots[index]) {
    }
}

LOOP(two_flags)
{
    BEGIN(NULL);
    while (!shared->plain && !atomic_load(&shared->stop)) {
    }
}

LOOP(relaxed_flag)
{
    BEGIN(&all.stop);
    while (!atomic_load_explicit(&all.stop, memory_order_acquire))
        relax();
}

LOOP(backing_off)
{
    BEGIN(&shared->plain);
    for (int delay = 1; !shared->plain; delay = delay < 4 ? delay * 2 : delay) {
        for (int round = 0; round < delay; round++)
            PAUSE();
    }
}

LOOP(sense_barrier)
{
    int sense = !atomic_load(&shared->sense);
    BEGIN(&shared->sense);
    if (atomic_fetch_add(&shared->arrived, 1) == one)
        atomic_store(&shared->sense, sense);
    else
        while (atomic_load(&shared->sense) != sense) {
        }
}

LOOP(test_and_set)
{
    BEGIN(&shared->busy);
    while (atomic_exchange(&shared->busy, true)) {
    }
}

LOOP(test_and_test_and_set)
{
    BEGIN(&shared->held);
    while (atomic_exchange(&shared->held, 1)) {
        while (atomic_load_explicit(&shared->held, memory_order_relaxed)) {
        }
    }
}

LOOP(swap_lock)
{
    BEGIN(&shared->held);
    for (int expected = 0; !atomic_compare_exchange_weak(&shared->held, &expected, 1);)
        expected = 0;
}

LOOP(ticket_lock)
{
    BEGIN(&shared->serving);
    int ticket = atomic_fetch_add(&shared->next_ticket, 1);
    while (atomic_load(&shared->serving) != ticket)
        PAUSE();
}

LOOP(library_spin_lock)
{
    pthread_spin_init(&shared->spin_lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&shared->spin_lock);
    BEGIN(&shared->spin_lock);
    pthread_spin_lock(&shared->spin_lock);
}

#ifdef _OPENMP
LOOP(openmp_barrier)
{
    pthread_t first = pthread_self();
#pragma omp parallel num_threads(2)
    {
        if (!pthread_equal(first, pthread_self()))
            pause();
        BEGIN(NULL);
#pragma omp barrier
    }
}
#endif

LOOP(computing)
{
    BEGIN(NULL);
    compute(ROUNDS_PER_CLOCK_READ);
}

LOOP(computing_until_stopped)
{
    unsigned long value = one;
    BEGIN(NULL);
    while (!shared->plain)
        value = value * 77 + 5;
    sink = (long)value;
}

LOOP(computing_with_pauses)
{
    unsigned long value = one;
    BEGIN(NULL);
    for (unsigned long factor = one; !shared->plain; value = value * factor + 5)
        PAUSE();
    sink = (long)value;
}

LOOP(counting)
{
    long count = 0;
    BEGIN(NULL);
    while (!atomic_load(&shared->stop))
        count++;
    sink = count;
}

LOOP(counting_if_enabled)
{
    BEGIN(NULL);
    while (!shared->plain) {
        if (one)
            sink++;
    }
}

LOOP(counting_in_batches)
{
    BEGIN(NULL);
    while (!shared->plain) {
        for (int round = 0; round < 3 * one; round++)
            sink++;
    }
}

LOOP(chasing)
{
    BEGIN(NULL);
    for (const volatile struct node *node = &ring; node;)
        node = node->next;
}

LOOP(searching)
{
    memset(text, 'a', sizeof text - 1);
    BEGIN(NULL);
    const volatile char *letter = text;
    while (*letter && *letter != 'b')
        letter++;
    sink = letter - text;
}

LOOP(reading_the_clock)
{
    BEGIN(NULL);
    while (!shared->plain && READ_CLOCK())
        PAUSE();
}

LOOP(incrementing)
{
    BEGIN(&shared->counter);
    while (!shared->plain)
        atomic_fetch_add(&shared->counter, 1);
}

LOOP(retrying)
{
    BEGIN(&shared->counter);
    while (!shared->plain) {
        int old = 0;
        while (!atomic_compare_exchange_weak(&shared->counter, &old, old + 1)) {
        }
    }
}

static void *do_nothing(void *argument)
{
    return argument;
}

LOOP(locking_a_mutex)
{
    /* glibc does without atomics until there has been a second thread. */
    pthread_join(start_thread(do_nothing, NULL), NULL);
    BEGIN(&shared->mutex);
    while (!shared->plain) {
        pthread_mutex_lock(&shared->mutex);
        pthread_mutex_unlock(&shared->mutex);
    }
}

#define OFFER(name) (strcmp(argv[1], #name) == 0 ? name(shared) : (void)0)

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    struct shared *shared = &all;
    atomic_store(&all.held, 1);
    atomic_store(&all.busy, true);
    atomic_store(&all.next_ticket, 1);
    OFFER(global_flag);
    OFFER(atomic_flag_load);
    OFFER(stack_flag);
    OFFER(indexed_flag);
    OFFER(two_flags);
    OFFER(relaxed_flag);
    OFFER(backing_off);
    OFFER(sense_barrier);
    OFFER(test_and_set);
    OFFER(test_and_test_and_set);
    OFFER(swap_lock);
    OFFER(ticket_lock);
    OFFER(library_spin_lock);
#ifdef _OPENMP
    OFFER(openmp_barrier);
#endif
    OFFER(computing);
    OFFER(computing_until_stopped);
    OFFER(computing_with_pauses);
    OFFER(counting);
    OFFER(counting_if_enabled);
    OFFER(counting_in_batches);
    OFFER(chasing);
    OFFER(searching);
    OFFER(reading_the_clock);
    OFFER(incrementing);
    OFFER(retrying);
    OFFER(locking_a_mutex);
    return 1;
}
