/* reloader LIBRARY: loads and unloads it, so that its start-up code takes many page faults. */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    for (double start_s = thread_cpu_s(); thread_cpu_s() - start_s < 0.4;) {
        void *library = dlopen(argv[1], RTLD_NOW);
        require(library != NULL, "dlopen");
        dlclose(library);
    }
    return 0;
}
