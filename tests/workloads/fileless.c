/* fileless memfd|unlink: spins in a program that no path leads to. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "workload.h"

static void run_from_memory(void)
{
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int memory = memfd_create("in-memory", MFD_CLOEXEC);
    require(file >= 0 && memory >= 0, "open");
    while (sendfile(memory, file, NULL, 1 << 20) > 0)
        continue;
    char *arguments[] = {"in-memory", "spin", NULL};
    fexecve(memory, arguments, environ);
    require(0, "fexecve");
}

FRAME static void without_file(void)
{
    spin(0.4);
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    if (strcmp(argv[1], "memfd") == 0)
        run_from_memory();
    if (strcmp(argv[1], "unlink") == 0)
        require(unlink(argv[0]) == 0, "unlink");
    without_file();
    return 0;
}
