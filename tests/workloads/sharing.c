/* Usage: sharing MODE [SECONDS]. Two threads, each on a CPU of its own, use memory in the way that
 * MODE names. A comment marks each line of source that a test looks for. */
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scheduler.h"

enum {
    LINE_BYTES = 64,
    TURN_ROUNDS = 20000,
};

struct pair {
    volatile long first;
    volatile long second;
    atomic_long left;
    atomic_long right;
};

struct account {
    volatile long deposits;
    long unused[6];
    volatile long withdrawals;
};

struct tally {
    volatile int hits;
    int id;
};

static _Alignas(LINE_BYTES) struct pair pair;
static _Alignas(LINE_BYTES) struct pair *heap_pair;
static struct account *accounts;
static _Alignas(LINE_BYTES) struct tally tallies[2];
static _Alignas(LINE_BYTES) pthread_spinlock_t own_locks[2];
static struct {
    _Alignas(2 * LINE_BYTES) volatile long plain;
    atomic_long atomic;
} padded[2];
static struct {
    _Alignas(2 * LINE_BYTES) volatile bool is_over;
    _Alignas(2 * LINE_BYTES) atomic_int turn;
    _Alignas(2 * LINE_BYTES) sem_t turns[2];
} control;

#define UNTIL_OVER while (!control.is_over)

FRAME static void write_write(int id)
{
    if (id == 0)
        UNTIL_OVER pair.first++; /* write_write 0 */
    else
        UNTIL_OVER pair.second++; /* write_write 1 */
}

FRAME static void write_read(int id)
{
    long sum = 0;
    if (id == 0)
        UNTIL_OVER pair.first++; /* write_read 0 */
    else
        UNTIL_OVER sum += pair.second; /* write_read 1 */
    padded[id].plain = sum;
}

FRAME static void atomics(int id)
{
    if (id == 0)
        UNTIL_OVER pair.left++; /* atomics 0 */
    else
        UNTIL_OVER pair.right++; /* atomics 1 */
}

FRAME static void atomic_read(int id)
{
    long sum = 0;
    if (id == 0)
        UNTIL_OVER pair.left++; /* atomic_read 0 */
    else
        UNTIL_OVER sum += pair.right; /* atomic_read 1 */
    padded[id].plain = sum;
}

FRAME static void heap_write_write(int id)
{
    struct pair *shared = heap_pair;
    if (id == 0)
        UNTIL_OVER shared->first++; /* heap_write_write 0 */
    else
        UNTIL_OVER shared->second++; /* heap_write_write 1 */
}

FRAME static void heap_atomic_read(int id)
{
    long sum = 0;
    if (id == 0)
        UNTIL_OVER heap_pair->left++; /* heap_atomic_read 0 */
    else
        UNTIL_OVER sum += heap_pair->right; /* heap_atomic_read 1 */
    padded[id].plain = sum;
}

FRAME static void array(int id)
{
    UNTIL_OVER tallies[id].hits++; /* array */
}

FRAME static void misaligned(int id)
{
    UNTIL_OVER
    {
        accounts[id].deposits++;    /* misaligned 1 */
        accounts[id].withdrawals++; /* misaligned 0 */
    }
}

FRAME static void locks(int id)
{
    UNTIL_OVER
    {
        pthread_spin_lock(&own_locks[id]); /* locks */
        pthread_spin_unlock(&own_locks[id]);
    }
}

/* Its stores are far enough apart for the store buffer to hide them. */
FRAME static void quiet_writer(int id)
{
    long sum = 0;
    if (id == 0) {
        UNTIL_OVER
        {
            compute(200);
            pair.first = 1; /* quiet_writer 0 */
        }
    } else {
        UNTIL_OVER sum += pair.second; /* quiet_writer 1 */
    }
    padded[id].plain = sum;
}

FRAME static void one_counter(int id)
{
    (void)id;
    UNTIL_OVER pair.left++; /* one_counter */
}

FRAME static void padded_plain(int id)
{
    UNTIL_OVER padded[id].plain++;
}

FRAME static void padded_atomics(int id)
{
    UNTIL_OVER padded[id].atomic++;
}

FRAME static void read_only(int id)
{
    long sum = 0;
    UNTIL_OVER sum += id ? pair.first : pair.second;
    padded[id].plain = sum;
}

FRAME static void rarely_written(int id)
{
    long sum = 0;
    for (unsigned round = 1; !control.is_over; round++) {
        sum += pair.second;
        if (id == 0 && round % 100000 == 0)
            pair.first++;
    }
    padded[id].plain = sum;
}

FRAME static void take_turn(int id)
{
    for (int round = 0; round < TURN_ROUNDS; round++)
        (*(id ? &pair.right : &pair.left))++;
}

FRAME static void sleeping_turns(int id)
{
    UNTIL_OVER
    {
        sem_wait(&control.turns[id]);
        take_turn(id);
        sem_post(&control.turns[!id]);
    }
}

FRAME static void spinning_turns(int id)
{
    UNTIL_OVER
    {
        while (control.turn != id && !control.is_over) {
        }
        take_turn(id);
        control.turn = !id;
    }
}

/* Both always work, but on the line only in every other fiftieth of a second. */
FRAME static void working_turns(int id)
{
    UNTIL_OVER
    {
        if ((long)(monotonic_s() * 50) % 2 == id)
            take_turn(id);
        else
            compute(TURN_ROUNDS);
    }
}

static const struct mode {
    const char *name;
    void (*run)(int id);
} modes[] =
    {
        {"write_write", write_write},
        {"write_read", write_read},
        {"atomics", atomics},
        {"atomic_read", atomic_read},
        {"heap_write_write", heap_write_write},
        {"heap_atomic_read", heap_atomic_read},
        {"processes", heap_atomic_read},
        {"array", array},
        {"misaligned", misaligned},
        {"locks", locks},
        {"quiet_writer", quiet_writer},
        {"one_counter", one_counter},
        {"padded_plain", padded_plain},
        {"padded_atomics", padded_atomics},
        {"read_only", read_only},
        {"rarely_written", rarely_written},
        {"sleeping_turns", sleeping_turns},
        {"spinning_turns", spinning_turns},
        {"working_turns", working_turns},
        {"one_cpu", atomics},
},
  *mode;

static double seconds;

static void stay_on_cpu(int place)
{
    cpu_set_t cpus;
    require(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "sched_getaffinity");
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &cpus) && seen++ != place)
            CPU_CLR(cpu, &cpus);
    }
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

static void *work(void *argument)
{
    int id = (int)(intptr_t)argument;
    stay_on_cpu(strcmp(mode->name, "one_cpu") == 0 ? 0 : id);
    mode->run(id);
    return NULL;
}

static void run_threads(int first, int last)
{
    pthread_t threads[2];
    for (intptr_t id = first; id <= last; id++)
        threads[id] = start_thread(work, (void *)id);
    sleep_s(seconds);
    control.is_over = true;
    for (int id = first; id <= last; id++)
        sem_post(&control.turns[id]);
    for (int id = first; id <= last; id++)
        pthread_join(threads[id], NULL);
}

/* Each maps the same memory at an address of its own. */
static void run_processes(void)
{
    int fd = memfd_create("counters", 0);
    require(ftruncate(fd, sizeof *heap_pair) == 0, "ftruncate");
    pid_t child = fork();
    for (int count = 0; count < (child ? 1 : 2); count++)
        heap_pair = mmap(NULL, sizeof *heap_pair, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    run_threads(!child, !child);
    if (child)
        waitpid(child, NULL, 0);
}

static struct account *allocate_at_offset_48(void)
{
    for (;;) {
        struct account *block = calloc(2, sizeof *block); /* the accounts' allocation */
        if ((uintptr_t)block % LINE_BYTES == 48)
            return block;
    }
}

int main(int argc, char **argv)
{
    for (mode = modes; strcmp(mode->name, argv[1]) != 0;)
        require(++mode < modes + sizeof modes / sizeof *modes, "no such mode");
    seconds = argc > 2 ? seconds_argument(argv, 2) : 0.5;
    heap_pair = aligned_alloc(LINE_BYTES, LINE_BYTES); /* the pair's allocation */
    memset(heap_pair, 0, sizeof *heap_pair);
    accounts = allocate_at_offset_48();
    for (int id = 0; id < 2; id++) {
        sem_init(&control.turns[id], 0, id == 0);
        pthread_spin_init(&own_locks[id], PTHREAD_PROCESS_PRIVATE);
    }
    if (strcmp(mode->name, "processes") == 0)
        run_processes();
    else
        run_threads(0, 1);
    return 0;
}
