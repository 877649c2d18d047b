/* Spins in a linker's stub, by pointing its slot back at it. It must not be position-independent,
 * so that a function's address is that of its stub. */
#include <dlfcn.h>
#include <link.h>

#include "blocking.h"

FRAME static void call_stub(void)
{
    require(getppid() > 0, "getppid");
}

static void *volatile *find_slot(const void *function)
{
    const Elf64_Dyn *entry = _DYNAMIC;
    while (entry->d_tag != DT_PLTGOT)
        entry++;
    void *volatile *slot = (void *)entry->d_un.d_ptr;
    while (*slot != function)
        slot++;
    return slot;
}

FRAME static void *loop_in_stub(void *unused)
{
    call_stub();
    return unused;
}

int main(void)
{
    getppid();
    *find_slot(dlsym(RTLD_NEXT, "getppid")) = (void *)getppid;
    await_cpu_time(start_thread(loop_in_stub, NULL), 0.3);
    return 0;
}
