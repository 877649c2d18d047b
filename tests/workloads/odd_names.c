/* odd_names NAME...: a thread of each name spins, under functions whose symbols hold the
 * separators of CSV and folded stacks, markup and a formula. Build it without debug information. */
#include "workload.h"

FRAME static void generic(void) __asm__("\"<T>::get([u8; 2], x)\"");
FRAME static void formula(void) __asm__("\"=SUM(A1)\"");

static void generic(void)
{
    burn(0.03);
}

static void formula(void)
{
    generic();
    burn(0.03);
}

FRAME static void *run_named(void *name)
{
    name_thread(name);
    formula();
    sleep_s(0.01);
    return NULL;
}

int main(int argc, char **argv)
{
    for (int index = 1; index < argc; index++)
        pthread_join(start_thread(run_named, argv[index]), NULL);
    return 0;
}
