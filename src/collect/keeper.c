#include "collect/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/descriptors.h"
#include "collect/process_status.h"

/* A terminal lasts as long as its session's leader. */
static bool terminal_ends_with_this_process(void)
{
    pid_t leader = getsid(0);
    if (leader != getppid() || !process_is_sudo(leader))
        return false;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (tcgetpgrp(fd) >= 0)
            return true;
    }
    return false;
}

static bool fork_recorder(struct keeper *keeper, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_set_system(error, errno, "cannot make a pipe");
    AUTO_CLOSE int reading = ends[0];
    AUTO_CLOSE int writing = ends[1];
    /* The program becomes the keeper's child when the recorder ends, however it ends. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t pid = fork();
    if (pid < 0)
        return error_set_system(error, errno, "cannot make a process");
    keeper->recorder = pid;
    keeper->pipe = steal_fd(pid == 0 ? &writing : &reading);
    return true;
}

bool keeper_start(struct keeper *keeper, const struct caller *caller, GError **error)
{
    *keeper = (struct keeper){.pipe = -1, .signals = SIGNALS_UNWATCHED};
    if (!terminal_ends_with_this_process())
        return true;
    if (!signals_init(&keeper->signals, caller, error) || !fork_recorder(keeper, error))
        return false;
    if (keeper->recorder == 0) {
        signals_disown(&keeper->signals);
        return true;
    }
    /* Whoever kills "weft" by name means the recorder. */
    prctl(PR_SET_NAME, "terminal-keeper");
    g_autoptr(GArray) inherited = descriptors_list_inherited();
    descriptors_let_go(inherited, -1);
    /* If this fails, so does the recorder, which says why. */
    caller_become_for_signalling(caller);
    return true;
}

void keeper_deinit(struct keeper *keeper)
{
    close_fd(&keeper->pipe);
    signals_deinit(&keeper->signals);
}

void keeper_entrust(const struct keeper *keeper, pid_t program)
{
    if (keeper->pipe < 0)
        return;
    /* It fails only if the keeper was killed, and then there is nobody to tell. */
    G_GNUC_UNUSED ssize_t written = write(keeper->pipe, &program, sizeof program);
}

/* Also reaps the program's orphans, which come to the keeper too. */
static int wait_for_child(struct keeper *keeper, pid_t child)
{
    for (;;) {
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == child)
                return status;
        }
        poll(&(struct pollfd){keeper->signals.fd, POLLIN}, 1, -1);
        signals_next(&keeper->signals, child);
    }
}

int keeper_wait(struct keeper *keeper, void (*tell)(const char *message))
{
    int status = wait_for_child(keeper, keeper->recorder);
    pid_t program = 0;
    if (read(keeper->pipe, &program, sizeof program) == sizeof program && program > 0 &&
        waitpid(program, NULL, WNOHANG) == 0) {
        g_autofree char *message = g_strdup_printf(
            "waiting for process %d to end, since sudo would take its terminal away", program);
        tell(message);
        wait_for_child(keeper, program);
    }
    return status;
}
