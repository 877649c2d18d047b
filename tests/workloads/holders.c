/* Two threads share a mutex. With "compute", "sleep" or "read", one does that while it holds it and
 * the other waits. With "brief", both take it so briefly that they rarely sleep, and with
 * "rwlock" they do that to a read-write lock. With "turns", both sleep while they hold it. */
#include "blocking.h"
#include "scheduler.h"

#define BRIEF_S 0.25

enum {
    ROUNDS = 20,
    /* One round in this many lasts much longer. */
    LONG_ROUND_PERIOD = 5,
    MEETINGS = 10,
    WRITE_PERIOD = 1000,
};

static struct {
    long hits;
    pthread_mutex_t lock;
} cache;

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static long meetings;
static const char *mode;

FRAME static void cache_get(void *unused UNUSED)
{
    pthread_mutex_lock(&cache.lock);
    cache.hits++;
    pthread_mutex_unlock(&cache.lock);
}

FRAME static void sort_entries(double seconds)
{
    burn(seconds);
}

FRAME static void back_off(double seconds)
{
    sleep_s(seconds);
}

FRAME static void fetch_entries(double seconds)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        sleep_s(seconds);
        _exit(0);
    }
    close(ends[1]);
    char byte;
    require(read(ends[0], &byte, 1) == 0, "read");
    close(ends[0]);
}

static void *get_once(void *unused UNUSED)
{
    name_thread("getter");
    cache_get(NULL);
    return NULL;
}

FRAME static void cache_evict(double seconds)
{
    pthread_mutex_lock(&cache.lock);
    pthread_t getter = start_thread(get_once, NULL);
    /* A waiter marks the mutex with 2. */
    while (__atomic_load_n((int *)&cache.lock, __ATOMIC_RELAXED) != 2)
        sleep_s(0.0001);
    if (strcmp(mode, "compute") == 0)
        sort_entries(seconds);
    else if (strcmp(mode, "sleep") == 0)
        back_off(seconds);
    else
        fetch_entries(seconds);
    pthread_mutex_unlock(&cache.lock);
    join(getter);
}

FRAME static void table_visit(int writes)
{
    (writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock);
    pthread_rwlock_unlock(&table_lock);
}

/* On a busy machine it takes longer for the two to meet. */
static void *get_often(void *uses_table)
{
    while (thread_cpu_s() < BRIEF_S || __atomic_load_n(&meetings, __ATOMIC_RELAXED) < MEETINGS) {
        long before = thread_block_count();
        for (int round = 0; round < ROUNDS_PER_CLOCK_READ; round++)
            uses_table ? table_visit(round % WRITE_PERIOD == 0) : cache_get(NULL);
        __atomic_add_fetch(&meetings, thread_block_count() - before, __ATOMIC_RELAXED);
    }
    return NULL;
}

FRAME static void *cache_refresh(void *unused UNUSED)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&cache.lock);
        back_off(HOLD_S);
        pthread_mutex_unlock(&cache.lock);
    }
    return NULL;
}

static void run_twice(void *(*routine)(void *), void *argument)
{
    pthread_t other = start_thread(routine, argument);
    routine(argument);
    join(other);
}

static void evict_often(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        double seconds = round % LONG_ROUND_PERIOD ? 0.008 : 0.08;
        cache_evict(seconds);
        printf("%s%f", round ? ", " : "{\"holds_s\": [", seconds);
    }
    puts("]}");
}

int main(int argc UNUSED, char **argv)
{
    mode = argv[1];
    name_thread("evicter");
    if (strcmp(mode, "brief") == 0)
        run_twice(get_often, NULL);
    else if (strcmp(mode, "rwlock") == 0)
        run_twice(get_often, &table_lock);
    else if (strcmp(mode, "turns") == 0)
        run_twice(cache_refresh, NULL);
    else
        evict_often();
    return 0;
}
