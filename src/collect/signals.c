#include "collect/signals.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"

/* `timeout` signals its child and then the group, with a context switch or two in between. */
#define GROUP_DELIVERY_NS (20 * NS_PER_MS)

static const int passed_on[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

/* Nothing tells a process whether a signal was sent to it alone or to its group, the program
 * included; and a second SIGINT makes many programs quit without saving. So an idle process in the
 * same group is asked whether it got the signal too. */
G_NORETURN static void be_witness(int socket, const struct caller *caller)
{
    prctl(PR_SET_NAME, "signal-witness");
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    caller_become(caller);
    for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        struct timespec patience = {.tv_nsec = GROUP_DELIVERY_NS};
        bool got_it = sigtimedwait(&wanted, NULL, &patience) == number;
        send(STDIN_FILENO, &got_it, sizeof got_it, MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool start_witness(struct signals *signals, const struct caller *caller, GError **error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set_system(error, errno, "cannot make a socket");
    signals->witness_socket = sockets[0];
    AUTO_CLOSE int its_socket = sockets[1];
    signals->witness = fork();
    if (signals->witness == 0)
        be_witness(its_socket, caller);
    return signals->witness > 0 || error_set_system(error, errno, "cannot make a process");
}

bool signals_init(struct signals *signals, const struct caller *caller, GError **error)
{
    *signals = SIGNALS_UNWATCHED;
    /* With SIGCHLD ignored, the program's exit status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals->original_child_action);

    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, passed_on[i]);
    }
    /* Blocked, these two become errors of the write that caused them. */
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &signals->original_mask);

    signals->fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_set_system(error, errno, "cannot watch for signals");
    return start_witness(signals, caller, error);
}

void signals_deinit(struct signals *signals)
{
    close_fd(&signals->fd);
    close_fd(&signals->witness_socket);
    if (signals->witness > 0) {
        kill(signals->witness, SIGKILL);
        waitpid(signals->witness, NULL, 0);
    }
}

void signals_restore(const struct signals *signals)
{
    sigaction(SIGCHLD, &signals->original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
}

void signals_disown(struct signals *signals)
{
    signals->witness = 0;
    signals_deinit(signals);
    signals_restore(signals);
}

static bool group_got(const struct signals *signals, int number)
{
    bool got_it = false;
    return send(signals->witness_socket, &number, sizeof number, MSG_NOSIGNAL) > 0 &&
           read(signals->witness_socket, &got_it, sizeof got_it) > 0 && got_it;
}

/* A signal that was sent to the recorder and then to its group counts once. */
static void discard_repeat(int number)
{
    sigset_t repeat;
    sigemptyset(&repeat);
    sigaddset(&repeat, number);
    sigtimedwait(&repeat, NULL, &(struct timespec){0});
}

int signals_next(struct signals *signals, pid_t program)
{
    struct signalfd_siginfo information;
    if (read(signals->fd, &information, sizeof information) != sizeof information)
        return 0;
    int number = (int)information.ssi_signo;
    if (number == SIGCHLD || program == 0)
        return number;

    bool sent_to_group = group_got(signals, number);
    if (sent_to_group)
        discard_repeat(number);
    /* A program that has a group of its own hears from the terminal only when it should. */
    bool from_terminal = information.ssi_code == SI_KERNEL && sent_to_group;
    bool delivered = from_terminal || (sent_to_group && getpgid(program) == getpgrp());
    if (!delivered && (pid_t)information.ssi_pid != program)
        kill(program, number);
    return number;
}
