#include "probe.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

struct queue {
    long length;
    pthread_mutex_t lock;
    pthread_cond_t filled;
    int word;
    void *head;
};

typedef struct {
    long hits;
    pthread_mutex_t mu;
} shard;

struct table {
    struct {
        union {
            sem_t slots;
            char padding[64];
        };
    };
    pthread_spinlock_t locks[4];
    union {
        pthread_mutex_t mutex;
        pthread_rwlock_t rwlock;
    } either;
};

static probe_function *wait_on;
struct queue cache;
static shard shards[8];
static shard grid[2][3];
static struct table table;

static APART void globals(void)
{
    static pthread_once_t once;
    WAIT(&cache.lock, "global cache.lock: pthread_mutex_t+0");
    WAIT((char *)&cache.filled + 40, "global cache.filled: pthread_cond_t+40");
    WAIT(&cache.word, "global cache.word: int+0");
    WAIT(&shards[3].mu, "global shards[3].mu: pthread_mutex_t+0");
    WAIT(&grid[1][2].mu, "global grid[1][2].mu: pthread_mutex_t+0");
    WAIT(&table.slots, "global table.slots: sem_t+0");
    WAIT(&table.locks[2], "global table.locks[2]: pthread_spinlock_t+0");
    WAIT(&table.either, "global table.either: +0");
    WAIT(&once, "global once: pthread_once_t+0");
}

APART void by_field(struct queue *queue)
{
    WAIT(&queue->lock, "field queue.lock: pthread_mutex_t+0");
    WAIT(&queue->word, "field queue.word: int+0");
    WAIT(&queue->head, "none");
    queue->length++;
}

static inline void lock_shard(shard *own)
{
    WAIT(&own->mu, "field shard.mu: pthread_mutex_t+0");
    own->hits++;
}

APART void by_inlined_call(void *untyped)
{
    lock_shard(untyped);
}

APART void by_index(shard *array, long index)
{
    WAIT(&array[index].mu, "field shard.mu: pthread_mutex_t+0");
    KEEP(array);
    KEEP(index);
}

APART void beside_another_object(shard *other, void *word)
{
    WAIT(word, "none");
    KEEP(other);
}

APART void by_pointer(pthread_mutex_t *lock)
{
    WAIT(lock, "pointer ?lock: pthread_mutex_t+0");
    KEEP(pthread_mutex_trylock(lock));
    KEEP(lock);
}

APART void on_the_stack(void)
{
    struct queue state = {0};
    WAIT(&state.lock, "local state.lock: pthread_mutex_t+0");
}

/* The second round finds in `late` what the first left there. */
APART void before_a_declaration(void *untyped)
{
    for (int round = 0; round < 2; round++) {
        WAIT((char *)untyped + sizeof(long), "none");
        shard *volatile late = untyped;
        KEEP(late);
    }
}

/* Optimised, only the caller's record of the call still has `queue`. */
APART void without_further_use(struct queue *queue)
{
    wait_on(&queue->lock, "field queue.lock: pthread_mutex_t+0");
    KEEP(0);
}

void run(probe_function *probe)
{
    wait_on = probe;
    globals();
    void *heap = calloc(8, sizeof(struct queue));
    by_field(heap);
    by_inlined_call(heap);
    by_index(heap, 5);
    beside_another_object(heap, &((shard *)heap)[5].mu);
    by_pointer(heap);
    on_the_stack();
    before_a_declaration(heap);
#ifndef CALLEES_MAY_BE_CLONES
    without_further_use(heap);
#endif
    free(heap);
}
