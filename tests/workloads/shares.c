/* Three threads burn unequal CPU time in four functions and in the kernel. Prints the time of each
 * function and the CPU clock of each thread. */
#include <fcntl.h>

#include "workload.h"

static double large_s, medium_s, small_s, tiny_s, read_zeros_s;
static double first_thread_s, second_thread_s;

FRAME static void large(void)
{
    large_s += burn(0.1);
}

FRAME static void medium(void)
{
    medium_s += burn(0.25);
}

FRAME static void small(void)
{
    small_s += burn(0.15);
}

FRAME static void tiny(void)
{
    tiny_s += burn(0.05);
}

FRAME static void read_zeros(void)
{
    static char buffer[1 << 22];
    int fd = open("/dev/zero", O_RDONLY);
    double start_s = thread_cpu_s();
    while (read_zeros_s < 0.2) {
        require(read(fd, buffer, sizeof buffer) > 0, "read");
        read_zeros_s = thread_cpu_s() - start_s;
    }
    close(fd);
}

FRAME static void *first_thread(void *unused)
{
    name_thread("first");
    large();
    large();
    tiny();
    large();
    large();
    first_thread_s = thread_cpu_s();
    return unused;
}

FRAME static void *second_thread(void *unused)
{
    name_thread("second");
    small();
    read_zeros();
    second_thread_s = thread_cpu_s();
    return unused;
}

int main(void)
{
    /* This thread's clock also counts what it did before exec, which is not recorded. */
    double before_main_s = thread_cpu_s();
    pthread_t first = start_thread(first_thread, NULL);
    pthread_t second = start_thread(second_thread, NULL);
    medium();
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    printf("{\"functions\": {\"large\": %f, \"medium\": %f, \"small\": %f, \"tiny\": %f, "
           "\"read_zeros\": %f},\n",
           large_s, medium_s, small_s, tiny_s, read_zeros_s);
    printf(" \"threads\": {\"first\": %f, \"second\": %f, \"shares\": %f}}\n", first_thread_s,
           second_thread_s, thread_cpu_s() - before_main_s);
    return 0;
}
