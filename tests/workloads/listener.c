/* Prints its pid, and then spins until its input ends. It survives the signals that ask a program
 * to end, and prints the number of each one that it gets. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "workload.h"

FRAME static void listen_to(int signals)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    do {
        spin(0.002);
        struct signalfd_siginfo signal;
        while (read(signals, &signal, sizeof signal) > 0)
            printf("%u\n", signal.ssi_signo);
    } while (poll(&input, 1, 0) == 0);
}

int main(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGQUIT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    listen_to(signalfd(-1, &set, SFD_NONBLOCK));
    puts("finished");
    return 0;
}
