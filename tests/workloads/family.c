/* family fork: a child spins without exec.
 * family exec PROGRAM...: a child spins and then runs PROGRAM.
 * family thread PROGRAM...: a second thread does, while the first waits. */
#include <sys/wait.h>

#include "workload.h"

FRAME static void *before_exec(void *argument)
{
    char **command = argument;
    spin(0.2);
    if (command[0]) {
        execv(command[0], command);
        require(0, "execv");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc >= 2, "usage");
    if (strcmp(argv[1], "thread") == 0)
        pthread_join(start_thread(before_exec, argv + 2), NULL);

    pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        before_exec(argv + 2);
        return 0;
    }
    waitpid(child, NULL, 0);
    printf("{\"parent\": %d, \"child\": %d}\n", getpid(), child);
    return 0;
}
