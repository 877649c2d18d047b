#include "collect/control.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/error.h"

enum {
    /* An order follows its connection at once, and the recorder has events to drain meanwhile. */
    ORDER_TIMEOUT_US = 200 * 1000,
    CONFIRMATION = 'y',
    /* An order is lost if the recording moves to a new file before it is taken. */
    SENDING_ATTEMPTS = 5,
};

static struct sockaddr_un address_of(const struct stat *file)
{
    struct sockaddr_un address = {AF_UNIX};
    g_snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "weft-%" PRIx64 "-%" PRIx64,
               (uint64_t)file->st_dev, (uint64_t)file->st_ino);
    return address;
}

static bool peer_is(int connection, uid_t owner)
{
    struct ucred peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == owner || peer.uid == 0);
}

int control_listen(int file_fd, GError **error)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct stat file = {0};
    bool is_known = fstat(file_fd, &file) == 0;
    struct sockaddr_un address = address_of(&file);
    if (is_known && fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return steal_fd(&fd);
    error_set_system(error, errno, "`weft ctl` will not reach this recording");
    return -1;
}

int control_receive(int listener, struct order *order)
{
    AUTO_CLOSE int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct timeval timeout = {.tv_usec = ORDER_TIMEOUT_US};
    if (fd < 0 || !peer_is(fd, geteuid()) ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        recv(fd, order, sizeof *order, MSG_TRUNC) != sizeof *order ||
        order->kind >= ORDER_KIND_LIMIT)
        return -1;
    order->name[MARK_NAME_LIMIT] = '\0';
    return steal_fd(&fd);
}

void control_confirm(int connection)
{
    send(connection, &(char){CONFIRMATION}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(connection);
}

int control_connect(const char *path, GError **error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        error_set_system(error, errno, "cannot open %s", path);
        return -1;
    }
    struct sockaddr_un address = address_of(&file);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
        peer_is(fd, file.st_uid))
        return steal_fd(&fd);
    error_set(error, "%s is not being recorded", path);
    return -1;
}

static bool is_carried_out(int connection, const struct order *order)
{
    char answer = 0;
    return send(connection, order, sizeof *order, MSG_NOSIGNAL) == sizeof *order &&
           recv(connection, &answer, 1, 0) == 1 && answer == CONFIRMATION;
}

bool control_send(int connection, const char *path, const struct order *order, GError **error)
{
    if (is_carried_out(connection, order))
        return true;
    for (int attempt = 1; attempt < SENDING_ATTEMPTS; attempt++) {
        AUTO_CLOSE int again = control_connect(path, NULL);
        if (again >= 0 && is_carried_out(again, order))
            return true;
    }
    struct stat file;
    if (stat(path, &file) == 0 && geteuid() != file.st_uid && geteuid() != 0)
        return error_set(error, "only the owner of %s can control its recording", path);
    return error_set(error, "the recording of %s ended before it could do that", path);
}
