/* 600 threads, all alive at once: a pool of four that work, and one of 596 that only wait. The
 * workers run LIBRARY, built from plugin.c, for different times. Prints their CPU clocks. */
#include "plugin.h"

enum {
    WORKER_COUNT = 4,
    THREAD_COUNT = 600
};

static struct member {
    pthread_t thread;
    int number;
    double cpu_s;
} members[THREAD_COUNT];

static pthread_barrier_t all_started, all_done;
static struct plugin plugin;

static void join_pool(const char *pool, const struct member *member)
{
    char name[16];
    snprintf(name, sizeof name, "%s-%d", pool, member->number);
    name_thread(name);
    pthread_barrier_wait(&all_started);
}

FRAME static void *work(void *argument)
{
    struct member *member = argument;
    join_pool("worker", member);
    plugin.run(0.1 + 0.05 * member->number);
    pthread_barrier_wait(&all_done);
    member->cpu_s = thread_cpu_s();
    return NULL;
}

FRAME static void *idle(void *argument)
{
    join_pool("idler", argument);
    pthread_barrier_wait(&all_done);
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    plugin = plugin_load(argv[1]);
    pthread_barrier_init(&all_started, NULL, THREAD_COUNT);
    pthread_barrier_init(&all_done, NULL, THREAD_COUNT);
    for (int index = 0; index < THREAD_COUNT; index++) {
        members[index].number = index;
        members[index].thread = start_thread(index < WORKER_COUNT ? work : idle, &members[index]);
    }
    for (int index = 0; index < THREAD_COUNT; index++)
        pthread_join(members[index].thread, NULL);
    for (int index = 0; index < WORKER_COUNT; index++)
        printf("%c\"worker-%d\": %f\n", index ? ',' : '{', index, members[index].cpu_s);
    puts("}");
    return 0;
}
