/* Usage: ping_pong ROUND_TRIPS [IDLE_THREADS]
 *
 * The worst case for a tracer of switches: two threads on one CPU do nothing but pass a semaphore
 * to and fro, each from twenty frames down. */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

struct player {
    sem_t *own_turn;
    sem_t *other_turn;
    long round_trips;
};

__attribute__((noinline)) static long level_20(const struct player *player)
{
    for (long trip = 0; trip < player->round_trips; trip++) {
        sem_wait(player->own_turn);
        sem_post(player->other_turn);
    }
    return player->round_trips;
}

/* Each level is a function with a return address of its own, as in a real program. The volatile
 * result gives it a stack slot, and keeps the call from becoming a jump. */
#define LEVEL(number, next)                                                                        \
    __attribute__((noinline)) static long level_##number(const struct player *player)              \
    {                                                                                              \
        volatile long result = level_##next(player);                                               \
        return result;                                                                             \
    }

LEVEL(19, 20)
LEVEL(18, 19)
LEVEL(17, 18)
LEVEL(16, 17)
LEVEL(15, 16)
LEVEL(14, 15)
LEVEL(13, 14)
LEVEL(12, 13)
LEVEL(11, 12)
LEVEL(10, 11)
LEVEL(9, 10)
LEVEL(8, 9)
LEVEL(7, 8)
LEVEL(6, 7)
LEVEL(5, 6)
LEVEL(4, 5)
LEVEL(3, 4)
LEVEL(2, 3)
LEVEL(1, 2)

static void *play(void *player)
{
    level_1(player);
    return NULL;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static pthread_t start_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    errno = pthread_create(&thread, NULL, routine, argument);
    if (errno)
        err(1, "cannot start a thread");
    return thread;
}

/* Threads that start afterwards inherit it. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        err(1, "cannot keep to one CPU");
}

int main(int argc, char **argv)
{
    long round_trips = argc >= 2 ? strtol(argv[1], NULL, 10) : 0;
    if (round_trips <= 0)
        errx(2, "usage: ping_pong ROUND_TRIPS [IDLE_THREADS]");
    for (long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0; count > 0; count--)
        start_thread(idle, NULL);
    stay_on_this_cpu();

    sem_t ping_turn, pong_turn;
    sem_init(&ping_turn, 0, 1);
    sem_init(&pong_turn, 0, 0);
    struct player ping = {&ping_turn, &pong_turn, round_trips};
    struct player pong = {&pong_turn, &ping_turn, round_trips};

    pthread_t thread = start_thread(play, &pong);
    play(&ping);
    pthread_join(thread, NULL);
    return 0;
}
