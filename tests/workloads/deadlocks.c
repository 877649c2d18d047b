/* Gets stuck in the way that its argument names, or only seems to. It prints a line once it has
 * been like that for a while. */
#include "blocking.h"

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

FRAME static void audit(void *unused UNUSED)
{
    pthread_mutex_lock(&journal);
    pthread_mutex_lock(&accounts);
    pthread_mutex_unlock(&accounts);
    pthread_mutex_unlock(&journal);
}

FRAME static void rewrite(void *unused UNUSED)
{
    pthread_rwlock_wrlock(&table);
    pthread_mutex_lock(&accounts);
}

FRAME static void await_work(void *unused UNUSED)
{
    pthread_mutex_lock(&journal);
    pthread_cond_wait(&has_work, &journal);
}

FRAME static void cross(void)
{
    start_blocked(audit, NULL);
    announce_stuck();
    pthread_mutex_lock(&journal);
}

FRAME static void cross_rwlock(void)
{
    start_blocked(rewrite, NULL);
    announce_stuck();
    pthread_rwlock_rdlock(&table);
}

FRAME static void join_waiter(void)
{
    pthread_t waiter = start_blocked(audit, NULL);
    announce_stuck();
    pthread_join(waiter, NULL);
}

FRAME static void relock(void)
{
    announce_stuck();
    pthread_mutex_lock(&accounts);
}

/* A cycle, while the rest of the program goes on. */
static void *cross_aside(void *unused UNUSED)
{
    pthread_mutex_lock(&accounts);
    cross();
    return NULL;
}

static void cross_in_part(void)
{
    pthread_mutex_unlock(&accounts);
    start_thread(cross_aside, NULL);
    for (;;)
        sleep_s(0.01);
}

static void hold_for_long(void)
{
    pthread_t waiter = start_blocked(audit, NULL);
    sleep_s(STUCK_S);
    pthread_mutex_unlock(&accounts);
    join(waiter);
    announce_stuck();
    pause();
}

static void idle(void)
{
    for (int i = 0; i < 3; i++)
        start_blocked(await_work, NULL);
    announce_stuck();
    await_work(NULL);
}

static void hold_asleep(void)
{
    start_blocked(audit, NULL);
    announce_stuck();
    sleep_s(1000);
}

/* A cycle that a timeout will break. */
static void hold_until_timeout(void)
{
    start_blocked(audit, NULL);
    announce_stuck();
    pthread_mutex_timedlock(&journal, &(struct timespec){time(NULL) + 1000, 0});
}

FRAME static void take_over(void *wants_table)
{
    name_thread("heir");
    pthread_mutex_lock(&accounts);
    if (wants_table)
        pthread_rwlock_rdlock(&table);
    sleep_s(1000);
}

/* The lock changes hands after the waiter has seen who owns it: the first to wait gets it. */
FRAME static void hand_over(void *heir_wants_table)
{
    start_blocked(take_over, heir_wants_table);
    start_blocked(rewrite, NULL);
    pthread_mutex_unlock(&accounts);
    announce_stuck();
    pthread_rwlock_rdlock(&table);
}

static void hand_to_sleeper(void)
{
    hand_over(NULL);
}

static void hand_to_rival(void)
{
    hand_over(&table);
}

static const struct {
    const char *name;
    void (*routine)(void);
} ways[] = {
    {"cross", cross},
    {"rwlock", cross_rwlock},
    {"join", join_waiter},
    {"self", relock},
    {"part", cross_in_part},
    {"finite", hold_for_long},
    {"idle", idle},
    {"asleep", hold_asleep},
    {"timeout", hold_until_timeout},
    {"stale", hand_to_sleeper},
    {"handed", hand_to_rival},
};

int main(int argc UNUSED, char **argv)
{
    name_thread("teller");
    pthread_mutex_lock(&accounts);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].routine();
    }
    return 1;
}
