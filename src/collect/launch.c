#include "collect/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/descriptors.h"

void launch_init(struct launch *launch, char *const *command)
{
    *launch = (struct launch){.command = command, .socket = -1};
    launch->inherited = descriptors_list_inherited();
}

void launch_raise_file_limit(struct launch *launch)
{
    getrlimit(RLIMIT_NOFILE, &launch->file_limit);
    rlim_t highest = launch->file_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){highest, highest});
}

void launch_deinit(struct launch *launch)
{
    bool waiting = launch->socket >= 0;
    close_fd(&launch->socket);
    if (waiting && launch->pid > 0)
        waitpid(launch->pid, NULL, 0);
    g_array_unref(launch->inherited);
}

/* Each message is a variable to set, with its zero, until an empty one. */
static bool await_release(int socket)
{
    for (ssize_t size; (size = recv(socket, NULL, 0, MSG_PEEK | MSG_TRUNC)) > 0;) {
        char *variable = g_malloc((size_t)size);
        recv(socket, variable, (size_t)size, 0);
        if (size == 1) {
            g_free(variable);
            return true;
        }
        putenv(variable);
    }
    return false;
}

G_NORETURN static void be_program(const struct launch *launch, int socket,
                                  const struct caller *caller, const struct signals *signals)
{
    int failure = caller_become(caller);
    if (!await_release(socket))
        _exit(1);
    if (failure == 0) {
        if (!caller->lost_limit[RLIMIT_NOFILE])
            setrlimit(RLIMIT_NOFILE, &launch->file_limit);
        caller_restore_limits(caller);
        signals_restore(signals);
        execvp(launch->command[0], launch->command);
        failure = errno;
    }
    send(socket, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(1);
}

bool launch_fork(struct launch *launch, const struct caller *caller, const struct signals *signals,
                 GError **error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set_system(error, errno, "cannot make a socket");
    launch->socket = sockets[0];
    AUTO_CLOSE int its_socket = sockets[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_set_system(error, errno, "cannot make a process");
    if (pid == 0) {
        close_fd(&launch->socket);
        be_program(launch, its_socket, caller, signals);
    }
    launch->pid = pid;
    return true;
}

bool launch_release(struct launch *launch, char *const *variables, int kept_fd, GError **error)
{
    descriptors_let_go(launch->inherited, kept_fd);
    for (; variables && *variables; variables++)
        send(launch->socket, *variables, strlen(*variables) + 1, MSG_NOSIGNAL);
    send(launch->socket, "", 1, MSG_NOSIGNAL);
    int failure = 0;
    if (read(launch->socket, &failure, sizeof failure) != sizeof failure) {
        close_fd(&launch->socket);
        return true;
    }
    g_set_error(error, LAUNCH_ERROR, failure == ENOENT ? LAUNCH_NOT_FOUND : LAUNCH_CANNOT_RUN,
                "cannot run '%s': %s", launch->command[0], g_strerror(failure));
    return false;
}

bool launch_has_ended(struct launch *launch)
{
    if (launch->pid > 0 && waitpid(launch->pid, &launch->wait_status, WNOHANG) == launch->pid)
        launch->pid = 0;
    return launch->pid == 0;
}
