/* Usage: launcher RESULT_FILE COMMAND...
 *
 * Runs a command and writes its times and resource use to a file, as JSON. The command's use is
 * hidden from the launcher's ancestors. So in `launcher A recorder -- launcher B program`, B has
 * the program's CPU time and peak memory, and A has the recorder's alone. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double monotonic_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void measure(const char *result_path, char **command)
{
    pid_t pid;
    double start_s = monotonic_s();
    errno = posix_spawnp(&pid, command[0], NULL, NULL, command, environ);
    if (errno)
        err(1, "cannot run %s", command[0]);

    int status;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) < 0)
        err(1, "cannot wait for %s", command[0]);
    double end_s = monotonic_s();

    FILE *result = fopen(result_path, "w");
    if (!result)
        err(1, "cannot create %s", result_path);
    fprintf(result,
            "{\"status\": %d, \"start_s\": %.9f, \"end_s\": %.9f, \"cpu_s\": %.6f, "
            "\"peak_bytes\": %ld, \"switches\": %ld}\n",
            WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), start_s, end_s,
            seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024,
            usage.ru_nvcsw + usage.ru_nivcsw);
    if (fclose(result) != 0)
        err(1, "cannot write %s", result_path);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: launcher RESULT_FILE COMMAND...");

    /* While SIGCHLD is ignored, the kernel reaps a child itself and drops its resource use. */
    signal(SIGCHLD, SIG_IGN);
    pid_t pid = fork();
    if (pid < 0)
        err(1, "cannot fork");
    if (pid == 0) {
        signal(SIGCHLD, SIG_DFL);
        measure(argv[1], argv + 2);
        return 0;
    }
    /* This fails with ECHILD, but only once the child has gone. */
    wait(NULL);
    return 0;
}
