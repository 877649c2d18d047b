/* The first thread ends. A second has a lock while it waits for a semaphore that another process
 * could post, and a third waits for that lock. */
#include <semaphore.h>

#include "workload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t shared;

FRAME static void *await_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    return unused;
}

FRAME static void *await_outsider(void *unused)
{
    pthread_mutex_lock(&lock);
    start_thread(await_lock, NULL);
    sem_wait(&shared);
    return unused;
}

int main(void)
{
    sem_init(&shared, 1, 0);
    start_thread(await_outsider, NULL);
    pthread_exit(NULL);
}
