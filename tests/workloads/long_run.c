/* Runs until its input ends: in `early` up to the first line, then in `late`. All the while it
 * starts short threads, and others stay in the waits that they began at the start. */
#include <poll.h>

#include "blocking.h"

struct mailbox {
    long count;
    pthread_mutex_t guard;
};

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2];

FRAME static void await_gate(void *unused UNUSED)
{
    pthread_mutex_lock(&gate);
}

FRAME static void await_mail(void *pointer)
{
    struct mailbox *mailbox = pointer;
    pthread_mutex_lock(&mailbox->guard);
    mailbox->count++;
}

FRAME static void await_byte(void *unused UNUSED)
{
    require(read(pipe_ends[0], &(char){0}, 1) == 1, "read");
}

FRAME static void *early(void *unused)
{
    name_thread("errand");
    burn(0.004);
    return unused;
}

FRAME static void *late(void *unused)
{
    name_thread("errand");
    burn(0.004);
    return unused;
}

int main(void)
{
    struct mailbox *mailbox = calloc(1, sizeof *mailbox);
    require(mailbox && pipe(pipe_ends) == 0, "setting up");
    pthread_mutex_lock(&gate);
    pthread_mutex_lock(&mailbox->guard);
    start_blocked(await_gate, NULL);
    start_blocked(await_mail, mailbox);
    start_blocked(await_byte, NULL);
    puts("ready");
    require(fflush(stdout) == 0, "fflush");

    for (void *(*errand)(void *) = early;; join(start_thread(errand, NULL))) {
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 4) <= 0)
            continue;
        if (getchar() == EOF)
            return 0;
        errand = late;
    }
}
