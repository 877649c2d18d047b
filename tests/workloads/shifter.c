/* shifter MODE: burns CPU time in `spin`, in a process that is hard to follow through /proc. Prints
 * how much. */
#include <sys/prctl.h>

#include "workload.h"

#define PART_S 0.25

static char *own_path;

static void report(int part_count)
{
    printf("{\"cpu_s\": %f}\n", part_count * PART_S);
    fflush(stdout);
}

FRAME static void *work(void *unused)
{
    sleep_s(0.03);
    spin(PART_S);
    return unused;
}

FRAME static void *replace_program(void *unused)
{
    execl(own_path, own_path, "works", NULL);
    require(0, "execl");
    return unused;
}

/* The first thread ends at once. */
static void leaves(void)
{
    report(1);
    start_thread(work, NULL);
    pthread_exit(NULL);
}

/* A second thread runs a new program, and so takes the first one's id. */
static void replaces(void)
{
    report(2);
    spin(PART_S);
    start_thread(replace_program, NULL);
    pause();
}

/* Others may no longer look into it. */
static void hides(void)
{
    report(2);
    pthread_t thread = start_thread(work, NULL);
    spin(PART_S / 2);
    prctl(PR_SET_DUMPABLE, 0);
    spin(PART_S / 2);
    pthread_join(thread, NULL);
}

/* The worker's parent ends at once. */
static void orphans(void)
{
    report(1);
    int channel[2];
    require(pipe(channel) == 0, "pipe");
    if (fork() == 0) {
        if (fork() == 0)
            work(NULL);
        _exit(0);
    }
    close(channel[1]);
    require(read(channel[0], &(char){0}, 1) == 0, "read");
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    own_path = argv[0];
    if (strcmp(argv[1], "leaves") == 0)
        leaves();
    else if (strcmp(argv[1], "replaces") == 0)
        replaces();
    else if (strcmp(argv[1], "hides") == 0)
        hides();
    else if (strcmp(argv[1], "orphans") == 0)
        orphans();
    else
        work(NULL);
    return 0;
}
