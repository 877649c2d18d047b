/* libc_user SECONDS: spends them in functions that the C library knows by several names. */
#include "workload.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    int fd = open("/dev/zero", O_RDONLY);
    require(fd >= 0, "open");
    while (thread_cpu_s() < seconds_argument(argv, 1)) {
        for (int round = 0; round < 100; round++) {
            char *volatile block = malloc(4096);
            if (round % 10 == 0)
                require(read(fd, block, 1) == 1, "read");
            free(block);
        }
    }
    return 0;
}
