/* Waits in turn on every sort of lock and other word that glibc has. Each wait_ function blocks in
 * a thread of its own until the main thread lets it go. */
#include <link.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "blocking.h"
#include "scheduler.h"

enum {
    /* Enough for a condition variable to use both its words. */
    ROUNDS = 4,
    /* Too large for malloc's caches, which need no lock. */
    BLOCK_BYTES = 4096,
    MAPPING_BYTES = 4 << 20,
    RACE_WAITS = 10,
};

struct account {
    long balance;
    pthread_mutex_t guard;
};

struct journal {
    long length;
    pthread_mutex_t latch;
};

struct ledger {
    long total;
    pthread_mutex_t shared;
};

struct tray {
    long count;
    pthread_mutex_t mutex;
};

static struct {
    long hits;
    pthread_mutex_t lock;
} cache;

static struct {
    long size;
    pthread_mutex_t mu;
} shards[8];

static struct {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    int length;
} queue;

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t gate;
static sem_t tokens;
static pthread_once_t setup_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t robust_lock;
static pthread_mutex_t inheriting_lock;
static int raw_word;
static pthread_t inner_waiter;

#define PASS(mutex) (pthread_mutex_lock(mutex), pthread_mutex_unlock(mutex))

FRAME static void hold(pthread_mutex_t *mutex, void (*routine)(void *), void *argument)
{
    pthread_mutex_lock(mutex);
    pthread_t waiter = start_blocked(routine, argument);
    pthread_mutex_unlock(mutex);
    join(waiter);
}

FRAME static void wait_cache(void *unused UNUSED)
{
    PASS(&cache.lock);
}

FRAME static void wait_shard(void *mutex)
{
    PASS(mutex);
}

FRAME static void wait_robust(void *unused UNUSED)
{
    PASS(&robust_lock);
}

FRAME static void wait_inheriting(void *unused UNUSED)
{
    PASS(&inheriting_lock);
}

FRAME static void wait_account(void *pointer)
{
    struct account *account = pointer;
    pthread_mutex_lock(&account->guard);
    account->balance++;
    pthread_mutex_unlock(&account->guard);
}

FRAME static void wait_journal(void *pointer)
{
    struct journal *journal = pointer;
    pthread_mutex_lock(&journal->latch);
    journal->length++;
    pthread_mutex_unlock(&journal->latch);
}

FRAME static void wait_tray(void *pointer)
{
    struct tray *tray = pointer;
    pthread_mutex_lock(&tray->mutex);
    tray->count++;
    pthread_mutex_unlock(&tray->mutex);
}

FRAME static void wait_ledger(struct ledger *ledger)
{
    pthread_mutex_lock(&ledger->shared);
    ledger->total++;
    pthread_mutex_unlock(&ledger->shared);
}

static void init_mutex(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
}

static void use_mutexes(void)
{
    hold(&cache.lock, wait_cache, NULL);
    hold(&shards[3].mu, wait_shard, &shards[3].mu);
    hold(&shards[5].mu, wait_shard, &shards[5].mu);
    init_mutex(&robust_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    hold(&robust_lock, wait_robust, NULL);
    init_mutex(&inheriting_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    hold(&inheriting_lock, wait_inheriting, NULL);
    struct tray tray = {0};
    hold(&tray.mutex, wait_tray, &tray);
}

FRAME static void hold_journal(struct journal *journal)
{
    pthread_mutex_lock(&journal->latch);
    pthread_t waiter = start_blocked(wait_journal, journal);
    pthread_mutex_unlock(&journal->latch);
    join(waiter);
}

static void reuse_address(void)
{
    void *memory = calloc(1, sizeof(struct account));
    hold(&((struct account *)memory)->guard, wait_account, memory);
    memset(memory, 0, sizeof(struct journal));
    hold_journal(memory);
}

FRAME static void hold_ledger(void)
{
    struct ledger *ledger =
        mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    init_mutex(&ledger->shared, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_lock(&ledger->shared);
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0) {
            name_thread("clerk");
            wait_ledger(ledger);
            _exit(0);
        }
        await_block(child);
    }
    sleep_s(HOLD_S);
    pthread_mutex_unlock(&ledger->shared);
    while (wait(NULL) > 0)
        continue;
}

FRAME static void wait_queue(void *unused UNUSED)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.length == 0)
        pthread_cond_wait(&queue.filled, &queue.lock);
    queue.length--;
    pthread_mutex_unlock(&queue.lock);
}

/* It keeps the mutex until the woken thread waits for that, which is a mark of 2 in it. */
FRAME static void fill_queue(void)
{
    pthread_t waiter = start_blocked(wait_queue, NULL);
    pthread_mutex_lock(&queue.lock);
    queue.length++;
    pthread_cond_signal(&queue.filled);
    while (__atomic_load_n((int *)&queue.lock, __ATOMIC_RELAXED) != 2)
        sleep_s(0.001);
    sleep_s(HOLD_S);
    pthread_mutex_unlock(&queue.lock);
    join(waiter);
}

FRAME static void wait_table(void *writes)
{
    (writes ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&table_lock);
    pthread_rwlock_unlock(&table_lock);
}

FRAME static void hold_table(int (*take)(pthread_rwlock_t *), void *waiter_writes)
{
    take(&table_lock);
    pthread_t waiter = start_blocked(wait_table, waiter_writes);
    pthread_rwlock_unlock(&table_lock);
    join(waiter);
}

FRAME static void wait_gate(void *unused UNUSED)
{
    pthread_barrier_wait(&gate);
}

FRAME static void open_gate(void)
{
    pthread_t waiter = start_blocked(wait_gate, NULL);
    pthread_barrier_wait(&gate);
    join(waiter);
}

FRAME static void wait_tokens(void *unused UNUSED)
{
    sem_wait(&tokens);
}

FRAME static void post_token(void)
{
    pthread_t waiter = start_blocked(wait_tokens, NULL);
    sem_post(&tokens);
    join(waiter);
}

FRAME static void wait_setup(void *unused UNUSED)
{
    pthread_once(&setup_once, abort);
}

static void set_up(void)
{
    inner_waiter = start_blocked(wait_setup, NULL);
}

FRAME static void run_setup(void)
{
    pthread_once(&setup_once, set_up);
    join(inner_waiter);
}

FRAME static void wait_raw(void *unused UNUSED)
{
    syscall(SYS_futex, &raw_word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

FRAME static void wake_raw(void)
{
    pthread_t waiter = start_blocked(wait_raw, NULL);
    syscall(SYS_futex, &raw_word, FUTEX_WAKE_PRIVATE, 1);
    join(waiter);
}

FRAME static void wait_stdout(void *unused UNUSED)
{
    fputs("{ }", stdout);
}

FRAME static void wait_stream(void *stream)
{
    fprintf(stream, "%d\n", getpid());
}

FRAME static void hold_stream(FILE *stream, void (*routine)(void *))
{
    flockfile(stream);
    pthread_t waiter = start_blocked(routine, stream);
    funlockfile(stream);
    join(waiter);
}

static int visit_module(struct dl_phdr_info *module UNUSED, size_t size UNUSED, void *routine)
{
    if (routine)
        inner_waiter = start_blocked((void (*)(void *))routine, NULL);
    return 1;
}

FRAME static void wait_loader(void *unused UNUSED)
{
    dl_iterate_phdr(visit_module, NULL);
}

FRAME static void hold_loader(void)
{
    dl_iterate_phdr(visit_module, (void *)wait_loader);
    join(inner_waiter);
}

FRAME static void wait_thread(void *thread)
{
    pthread_join(*(pthread_t *)thread, NULL);
}

static void *linger(void *semaphore)
{
    name_thread("lingerer");
    sem_wait(semaphore);
    return NULL;
}

static void end_awaited_thread(void)
{
    static sem_t farewell;
    sem_init(&farewell, 0, 0);
    pthread_t lingerer = start_thread(linger, &farewell);
    pthread_t waiter = start_blocked(wait_thread, &lingerer);
    sem_post(&farewell);
    join(waiter);
}

/* Nothing can be run under the next locks, so two threads race until they have met often enough. */
static long race_waits;

static int race_goes_on(long *own_waits)
{
    long waits = thread_block_count();
    long more = *own_waits < 0 ? 0 : waits - *own_waits;
    *own_waits = waits;
    return __atomic_add_fetch(&race_waits, more, __ATOMIC_RELAXED) < RACE_WAITS;
}

static void race(void *(*routine)(void *))
{
    race_waits = 0;
    pthread_t first = start_thread(routine, malloc(BLOCK_BYTES));
    pthread_t second = start_thread(routine, malloc(BLOCK_BYTES));
    join(first);
    join(second);
}

/* A block stays in the arena of the thread that made it. */
INLINED void *resize(void *block)
{
    for (long waits = -1; race_goes_on(&waits);) {
        for (int i = 0; i < 1000; i++)
            block =
                realloc(block, BLOCK_BYTES + i % 2); // NOLINT(bugprone-suspicious-realloc-usage)
    }
    return block;
}

FRAME static void *wait_main_arena(void *block)
{
    return resize(block);
}

FRAME static void *wait_other_arena(void *block)
{
    return resize(block);
}

static void *race_in_own_arena(void *unused UNUSED)
{
    race(wait_other_arena);
    return NULL;
}

FRAME static void *wait_memory_map(void *block)
{
    for (long waits = -1; race_goes_on(&waits);) {
        int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
        munmap(mmap(NULL, MAPPING_BYTES, PROT_WRITE, flags, -1, 0), MAPPING_BYTES);
    }
    return block;
}

int main(void)
{
    name_thread("keeper");
    use_mutexes();
    reuse_address();
    hold_ledger();
    pthread_barrier_init(&gate, NULL, 2);
    sem_init(&tokens, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        fill_queue();
        open_gate();
    }
    hold_table(pthread_rwlock_wrlock, NULL);
    hold_table(pthread_rwlock_wrlock, "writes");
    hold_table(pthread_rwlock_rdlock, "writes");
    post_token();
    run_setup();
    wake_raw();
    hold_stream(stdout, wait_stdout);
    hold_stream(fopen("/dev/null", "w"), wait_stream);
    hold_loader();
    end_awaited_thread();
    race(wait_main_arena);
    join(start_thread(race_in_own_arena, NULL));
    race(wait_memory_map);
    return 0;
}
