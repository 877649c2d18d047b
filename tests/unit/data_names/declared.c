/* DWARF has only a declaration of `outside`, as of a variable that is copied from a library. */
#include "probe.h"

#include <pthread.h>

extern struct {
    long count;
    pthread_mutex_t lock;
} outside;

__asm__(".comm outside, 48, 8");

void run(probe_function *probe)
{
    probe(&outside.lock, "");
}
