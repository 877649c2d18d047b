/* Waits in turn on files, pipes, sockets and what else is not a word. It makes its files in the
 * current folder, and prints its TCP port. */
#include <arpa/inet.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "blocking.h"
#include "scheduler.h"

enum {
    FILE_BYTES = 1 << 20,
    DISK_TRIES = 20,
    /* A packet's wake is put down to any interrupt that comes while it is being delivered. */
    TCP_ROUNDS = 5,
};

#define READER(name)                                                                               \
    FRAME static void name(void *fd)                                                               \
    {                                                                                              \
        uint64_t count;                                                                            \
        require(read(*(int *)fd, &count, sizeof count) > 0, "read");                               \
    }

READER(wait_pipe)
READER(wait_fifo)
READER(wait_client)
READER(wait_server)
READER(wait_unix)
READER(wait_event)

FRAME static void feed(int fd)
{
    uint64_t count = 1;
    require(write(fd, &count, sizeof count) > 0, "write");
}

static void block_and_feed(void (*routine)(void *), int fd, int other_end)
{
    pthread_t waiter = start_blocked(routine, &fd);
    feed(other_end);
    join(waiter);
}

FRAME static void wait_child(void)
{
    require(wait(NULL) > 0, "wait");
}

static void read_from_child(void)
{
    int ends[2];
    require(pipe(ends) == 0, "pipe");
    if (fork() == 0) {
        await_block(getppid());
        sleep_s(HOLD_S);
        dup2(ends[1], STDOUT_FILENO);
        execlp("echo", "echo", NULL);
    }
    wait_pipe(&ends[0]);
    require(wait(NULL) > 0, "wait");
}

static void outlive_child(void)
{
    if (fork() == 0) {
        name_thread("helper");
        await_block(getppid());
        _exit(0);
    }
    wait_child();
}

/* Each call gets the same descriptor. */
static void read_fifo(const char *path)
{
    require(mkfifo(path, 0600) == 0, "mkfifo");
    int fd = open(path, O_RDWR);
    block_and_feed(wait_fifo, fd, fd);
    close(fd);
}

FRAME static void wait_accept(void *fd)
{
    *(int *)fd = accept(*(int *)fd, NULL, NULL);
}

static int listen_at(void *address, socklen_t size)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    require(bind(fd, address, size) == 0 && listen(fd, 1) == 0, "listen");
    require(getsockname(fd, address, &size) == 0, "getsockname");
    return fd;
}

static int connect_to(void *address, socklen_t size)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    require(connect(fd, address, size) == 0, "connect");
    return fd;
}

static int talk_over_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = listen_at(&address, sizeof address);
    int server = -1;
    int client = -1;
    for (int round = 0; round < TCP_ROUNDS; round++) {
        server = listener;
        pthread_t waiter = start_blocked(wait_accept, &server);
        client = connect_to(&address, sizeof address);
        join(waiter);
    }
    for (int round = 0; round < TCP_ROUNDS; round++) {
        block_and_feed(wait_client, client, server);
        block_and_feed(wait_server, server, client);
    }
    return ntohs(address.sin_port);
}

static void talk_over_unix_socket(void)
{
    struct sockaddr_un address = {AF_UNIX, "service.sock"};
    int listener = listen_at(&address, sizeof address);
    int client = connect_to(&address, sizeof address);
    block_and_feed(wait_unix, client, accept(listener, NULL, NULL));
}

FRAME static void wait_poll(void *fd)
{
    poll(&(struct pollfd){*(int *)fd, POLLIN, 0}, 1, -1);
}

FRAME static void wait_epoll(void *fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, *(int *)fd, &event);
    epoll_wait(set, &event, 1, -1);
}

static void signal_event(void (*routine)(void *))
{
    int fd = eventfd(0, 0);
    block_and_feed(routine, fd, fd);
}

FRAME static void wait_flock(void *path)
{
    flock(open(path, O_RDWR), LOCK_EX);
}

FRAME static void hold_flock(void)
{
    int fd = open("jobs.lock", O_RDWR | O_CREAT, 0600);
    flock(fd, LOCK_EX);
    pthread_t waiter = start_blocked(wait_flock, "jobs.lock");
    flock(fd, LOCK_UN);
    join(waiter);
}

FRAME static void wait_range(void *path)
{
    fcntl(open(path, O_RDWR), F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
}

FRAME static void hold_range(void)
{
    int fd = open("table.db", O_RDWR | O_CREAT, 0600);
    fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK});
    pthread_t waiter = start_blocked(wait_range, "table.db");
    fcntl(fd, F_OFD_SETLKW, &(struct flock){.l_type = F_UNLCK});
    join(waiter);
}

/* These two return how often they blocked, which is never on a file system in memory. */
FRAME static long wait_sync(int fd)
{
    static char data[FILE_BYTES];
    require(pwrite(fd, data, sizeof data, 0) == sizeof data, "pwrite");
    long before = thread_block_count();
    fsync(fd);
    return thread_block_count() - before;
}

FRAME static long wait_page(int fd)
{
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    char *data = mmap(NULL, FILE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    long before = thread_block_count();
    (void)*(volatile char *)data;
    long count = thread_block_count() - before;
    munmap(data, FILE_BYTES);
    return count;
}

FRAME static void wait_time(void)
{
    usleep(HOLD_S * 1e6);
}

int main(void)
{
    read_from_child();
    outlive_child();
    read_fifo("first.fifo");
    read_fifo("second.fifo");
    int port = talk_over_tcp();
    talk_over_unix_socket();
    signal_event(wait_event);
    signal_event(wait_poll);
    signal_event(wait_epoll);
    hold_flock();
    hold_range();
    wait_time();
    int fd = open("journal.log", O_RDWR | O_CREAT, 0600);
    long syncs = wait_sync(fd);
    long faults = 0;
    for (int i = 0; i < DISK_TRIES && faults == 0; i++)
        faults = wait_page(fd);
    printf("{\"port\": %d, \"syncs\": %ld, \"faults\": %ld}\n", port, syncs, faults);
    return 0;
}
