/* Runs `before`, `during` and `after`, each when it is given a line, and answers each with the CPU
 * time that it took. `during` also runs one thread to its end, and starts one that waits for good.
 */
#include "workload.h"

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

FRAME static void *passer_by(void *unused)
{
    name_thread(__func__);
    burn(0.02);
    return unused;
}

FRAME static void *latecomer(void *unused)
{
    name_thread(__func__);
    pthread_mutex_lock(&gate);
    return unused;
}

FRAME static double before(void)
{
    return burn(0.2);
}

FRAME static double during(void)
{
    start_thread(latecomer, NULL);
    pthread_join(start_thread(passer_by, NULL), NULL);
    return burn(0.3);
}

FRAME static double after(void)
{
    return burn(0.1);
}

int main(void)
{
    double (*const phases[])(void) = {before, during, after};
    pthread_mutex_lock(&gate);
    puts("ready");
    for (size_t index = 0; fflush(stdout) == 0 && getchar() == '\n'; index++)
        printf("%f\n", phases[index % 3]());
    return 0;
}
