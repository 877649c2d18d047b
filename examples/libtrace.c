/* A library to preload, which counts each thread's calls of rand_r. Every thread has a counter of
 * its own, but the counters share a cache line. Fixed, with -DFIXED: each has a line to itself. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifdef FIXED
#define APART _Alignas(64)
#else
#define APART
#endif

enum {
    SLOT_COUNT = 64
};

struct slot {
    APART atomic_ulong calls;
};

static _Alignas(64) struct slot slots[SLOT_COUNT];
static atomic_uint thread_count;
static _Thread_local struct slot *own_slot __attribute__((tls_model("initial-exec")));
static int (*real_rand_r)(unsigned *seed);

__attribute__((constructor)) static void find_real_function(void)
{
    real_rand_r = dlsym(RTLD_NEXT, "rand_r");
}

int rand_r(unsigned *seed)
{
    if (!own_slot)
        own_slot = &slots[thread_count++ % SLOT_COUNT];
    own_slot->calls++; /* the culprit */
    return real_rand_r(seed);
}
