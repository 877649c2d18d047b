/* touchy MODE: does, while it burns CPU time, what a sampler that uses signals could spoil. Prints
 * how many of its attempts went wrong. */
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

#define DURATION_S 0.3

enum {
    BLOCK_SIZE = 1 << 20, /* more than a pipe holds */
    PAGE = 4096,
};

static int attempt_count;
static volatile sig_atomic_t failure_count;
static int channel[2];

static void count(int succeeded)
{
    attempt_count++;
    failure_count += !succeeded;
}

static void *drain(void *unused)
{
    static char block[BLOCK_SIZE];
    while (read(channel[0], block, sizeof block) > 0)
        continue;
    return unused;
}

/* Nearly all its CPU time is inside calls that a signal would cut short. */
FRAME static void calls(void)
{
    static char block[BLOCK_SIZE];
    int epoll = epoll_create1(0);
    require(pipe(channel) == 0, "pipe");
    pthread_t reader = start_thread(drain, NULL);
    while (thread_cpu_s() < DURATION_S) {
        count(write(channel[1], block, sizeof block) == sizeof block);
        count(nanosleep(&(struct timespec){0, 1}, NULL) == 0);
        count(epoll_pwait2(epoll, &(struct epoll_event){0}, 1, &(struct timespec){0, 1}, NULL) ==
              0);
    }
    close(channel[1]);
    pthread_join(reader, NULL);
}

/* A signal that was left pending would end either wait. */
FRAME static void *work_masked(void *unused)
{
    sigset_t all;
    sigset_t none;
    sigfillset(&all);
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    while (thread_cpu_s() < DURATION_S) {
        spin(0.02);
        count(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
        count(ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) == 0);
    }
    return unused;
}

FRAME static void masks(void)
{
    pthread_join(start_thread(work_masked, NULL), NULL);
}

/* As a daemon does. */
FRAME static void resets(void)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    spin(DURATION_S);
    struct sigaction action;
    count(sigaction(SIGURG, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
}

static volatile sig_atomic_t urgent_count;

static void on_urgent_data(int number)
{
    (void)number;
    urgent_count++;
}

FRAME static void urgent(void)
{
    count(signal(SIGURG, on_urgent_data) == SIG_DFL);
    spin(DURATION_S);
    count(urgent_count == 0);
    raise(SIGURG);
    count(urgent_count == 1);
}

FRAME static void run_coroutine(void)
{
    for (int step = 0; step < 3000; step++)
        compute(ROUNDS_PER_CLOCK_READ);
}

/* Its stack has no room for a signal's frame, and nothing that can be read on either side. */
FRAME static void coroutine(void)
{
    char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0, "mprotect");
    ucontext_t caller;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = pages + PAGE, .ss_size = PAGE / 8};
    context.uc_link = &caller;
    makecontext(&context, run_coroutine, 0);
    count(swapcontext(&caller, &context) == 0);
}

/* Harmless, as long as no signal comes. */
FRAME static void stale_stack(void)
{
    void *gone = mmap(NULL, BLOCK_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    count(sigaltstack(&(stack_t){.ss_sp = gone, .ss_size = BLOCK_SIZE}, NULL) == 0);
    burn(DURATION_S);
    count(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    spin(DURATION_S);
}

static jmp_buf way_out;

static void fill_stack_and_leave(int number)
{
    volatile char block[BLOCK_SIZE];
    for (size_t i = sizeof block; i-- > 0;)
        block[i] = (char)number;
    longjmp(way_out, 1);
}

/* The handler needs much stack, and leaves all signals blocked. */
FRAME static void handler(void)
{
    struct sigaction action = {.sa_handler = fill_stack_and_leave, .sa_flags = SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    if (!setjmp(way_out))
        raise(SIGUSR1);
    sigset_t none;
    sigemptyset(&none);
    spin(DURATION_S);
    count(ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) == 0);
}

/* The child shares its memory, but not its signals. */
FRAME static void borrower(void)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (vfork() == 0) {
        signal(SIGURG, SIG_IGN);
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    urgent();
}

/* It is small enough for the usual limit on locked memory. */
FRAME static void locker(void)
{
    const long most_bytes = 8 << 20;
    mlockall(MCL_FUTURE);
    char text[PAGE] = "";
    require(fgets(text, sizeof text, fopen("/proc/self/statm", "r")) != NULL, "statm");
    count(strtol(text, NULL, 10) * getpagesize() < most_bytes);
}

static void *pass_by(void *unused)
{
    return unused;
}

/* Each timer takes one of the user's pending signals, so with few of those a leak shows. */
FRAME static void churn(void)
{
    for (int i = 0; i < 2000; i++)
        pthread_join(start_thread(pass_by, NULL), NULL);
    timer_t timer;
    count(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
    spin(DURATION_S);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"calls", calls},
                 {"masks", masks},
                 {"resets", resets},
                 {"urgent", urgent},
                 {"coroutine", coroutine},
                 {"churn", churn},
                 {"stale_stack", stale_stack},
                 {"handler", handler},
                 {"borrower", borrower},
                 {"locker", locker}};
    require(argc == 2, "usage");
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
    }
    printf("{\"attempts\": %d, \"failures\": %d}\n", attempt_count, (int)failure_count);
    return 0;
}
