/* The preloaded sampler's start, and the functions of the C library that it stands in front of.
 *
 * It gives each new thread a ticker, and keeps the signal from being blocked along with all others.
 * If the program shows any interest in that signal itself, it gets it back and sampling ends. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/user/sampler/machine.h"
#include "collect/user/sampler/ticker.h"

#define EXPORTED __attribute__((visibility("default")))

/* The function that the program would have called. Any other library's start may call it first. */
#define NEXT(name) ((__typeof__(next_##name))find_next((void **)&next_##name, #name))

enum {
    /* What the C library has on a new thread's stack before its routine. */
    THREAD_START_SIZE = 512,
    /* The thread's descriptor lies less than this below the end of its stack's mapping. */
    DESCRIPTOR_ROOM = 8192,
    /* The kernel maps nothing else this near the main stack. */
    MAIN_STACK_ROOM = 128 << 20,
};

/* What pthread_atfork calls in glibc, where that is not in the shared library. */
extern int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *)
    __attribute__((weak));

static __typeof__(pthread_create) *next_pthread_create;
static __typeof__(pthread_sigmask) *next_pthread_sigmask;
static __typeof__(sigprocmask) *next_sigprocmask;
static __typeof__(sigaction) *next_sigaction;
static __typeof__(sigaltstack) *next_sigaltstack;
static __typeof__(signal) *next_signal;
static __typeof__(mlockall) *next_mlockall;
static __typeof__(dlclose) *next_dlclose;

static pthread_key_t ticker_key;
static long own_pid; /* a child of vfork shares all of this, but has no timers */

static void *find_next(void **known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

static unsigned long bit_of(int number)
{
    return 1UL << (number - 1);
}

/* No program names SIGSTKFLT, so a set with that in it means all signals. */
static bool means_all(const sigset_t *signals)
{
    return signals->__val[0] & bit_of(SIGSTKFLT);
}

static bool is_own_process(void)
{
    return SYSTEM_CALL(getpid, 0, 0, 0, 0) == own_pid;
}

static void give_signal_back(void)
{
    if (!mailbox)
        return;
    if (is_own_process())
        tickers_stop();
    static const struct sigaction default_action;
    NEXT(sigaction)(TICK_SIGNAL, &default_action, NULL);
    sigset_t blocked;
    NEXT(pthread_sigmask)(SIG_BLOCK, NULL, &blocked);
    blocked.__val[0] |= bit_of(TICK_SIGNAL);
    if (means_all(&blocked))
        NEXT(pthread_sigmask)(SIG_BLOCK, &blocked, NULL);
}

/* Whether the program only asks for the default, which it believes that it has. */
static bool keeps_signal(int number, sighandler_t handler)
{
    if (number == TICK_SIGNAL && handler != SIG_DFL)
        give_signal_back();
    return number == TICK_SIGNAL && mailbox;
}

/* A signal that stayed pending would end a later ppoll or sigwait, so it must never be blocked. */
static void spare_signal(sigset_t *signals)
{
    if (!(signals->__val[0] & bit_of(TICK_SIGNAL)))
        return;
    if (!means_all(signals))
        give_signal_back();
    if (mailbox)
        signals->__val[0] &= ~bit_of(TICK_SIGNAL);
}

/* The program reads back what it has set. */
static void restore_signal(sigset_t *signals)
{
    if (mailbox && means_all(signals))
        signals->__val[0] |= bit_of(TICK_SIGNAL);
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (keeps_signal(number, action ? action->sa_handler : SIG_DFL)) {
        if (old)
            *old = (struct sigaction){.sa_handler = SIG_DFL};
        return 0;
    }
    /* A handler's mask stays if it is left by longjmp. */
    struct sigaction copy;
    if (action) {
        copy = *action;
        spare_signal(&copy.sa_mask);
    }
    int result = NEXT(sigaction)(number, action ? &copy : NULL, old);
    if (result == 0 && old)
        restore_signal(&old->sa_mask);
    return result;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    return keeps_signal(number, handler) ? SIG_DFL : NEXT(signal)(number, handler);
}

/* The older forms of that, the first of which is `signal` in strict C. */
#define STAND_IN_FOR(name)                                                                         \
    EXPORTED sighandler_t stand_in_for_##name(int number, sighandler_t handler) __asm__(#name);    \
    static __typeof__(signal) *next_##name;                                                        \
    sighandler_t stand_in_for_##name(int number, sighandler_t handler)                             \
    {                                                                                              \
        return keeps_signal(number, handler) ? SIG_DFL : NEXT(name)(number, handler);              \
    }
STAND_IN_FOR(__sysv_signal)
STAND_IN_FOR(sysv_signal)
STAND_IN_FOR(bsd_signal)
STAND_IN_FOR(ssignal)
STAND_IN_FOR(sigset)

static int set_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *signals, sigset_t *old)
{
    sigset_t copy;
    if (signals && how != SIG_UNBLOCK) {
        copy = *signals;
        spare_signal(&copy);
        signals = &copy;
    }
    int result = next(how, signals, old);
    if (result == 0 && old)
        restore_signal(old);
    return result;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    return set_mask(NEXT(pthread_sigmask), how, signals, old);
}

EXPORTED int sigprocmask(int how, const sigset_t *signals, sigset_t *old)
{
    return set_mask(NEXT(sigprocmask), how, signals, old);
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    struct ticker *ticker =
        stack && mailbox && is_own_process() ? pthread_getspecific(ticker_key) : NULL;
    if (ticker)
        ticker_stop(ticker);
    int result = NEXT(sigaltstack)(stack, old);
    if (ticker)
        ticker_start(ticker);
    return result;
}

/* The sampler's memory would count against the little that may be locked. */
EXPORTED int mlockall(int flags)
{
    struct mailbox *box = mailbox;
    if (box && is_own_process()) {
        give_signal_back();
        tickers_free_memory(box, pthread_getspecific(ticker_key));
    }
    return NEXT(mlockall)(flags);
}

/* Other code may come to lie at the library's addresses, so the recorder has to look again. */
EXPORTED int dlclose(void *library)
{
    int result = NEXT(dlclose)(library);
    __atomic_fetch_add(&unload_count, 1, __ATOMIC_RELAXED);
    return result;
}

static void end_thread(void *ticker)
{
    ticker_release(ticker);
}

__attribute__((noinline)) static void start_ticker(struct ticker *ticker, uintptr_t stack_pointer)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    ticker->stack_top = stack_pointer + THREAD_START_SIZE;
    ticker->stack_bottom = descriptor - ticker->stack_size + DESCRIPTOR_ROOM;
    if (pthread_setspecific(ticker_key, ticker) == 0)
        ticker_start(ticker);
}

/* It ends with a jump to the routine, so that it leaves no frame. */
static void *begin_thread(void *pointer)
{
    struct ticker *ticker = pointer;
    start_ticker(ticker, (uintptr_t)__builtin_frame_address(0));
    return ticker->routine(ticker->argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    size_t size = 0;
    pthread_attr_getstacksize(attributes ?: &defaults, &size);
    return size;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct ticker *ticker = mailbox ? ticker_take() : NULL;
    if (!ticker)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    ticker->routine = routine;
    ticker->argument = argument;
    ticker->stack_size = stack_size_of(attributes);
    int failure = NEXT(pthread_create)(thread, attributes, begin_thread, ticker);
    if (failure)
        ticker_release(ticker);
    return failure;
}

/* In any other, its ids would mean something else to the recorder. */
static bool is_in_pid_namespace(const struct mailbox *box)
{
    char name[MAILBOX_NAMESPACE_SIZE] = "";
    SYSTEM_CALL(readlinkat, AT_FDCWD, "/proc/self/ns/pid", name, sizeof name - 1);
    for (size_t i = 0; i < sizeof name; i++) {
        if (name[i] != box->pid_namespace[i])
            return false;
    }
    return true;
}

static void begin_child(void)
{
    struct ticker *ticker = pthread_getspecific(ticker_key);
    own_pid = SYSTEM_CALL(getpid, 0, 0, 0, 0);
    tickers_forget_others(ticker);
    if (mailbox && !is_in_pid_namespace(mailbox))
        give_signal_back();
    if (ticker)
        ticker_start(ticker);
}

/* A shell may have a getenv of its own, which is not ready yet. */
static const char *find_variable(const char *prefix)
{
    for (char **entry = environ; entry && *entry; entry++) {
        size_t length = 0;
        while (prefix[length] && prefix[length] == (*entry)[length])
            length++;
        if (!prefix[length])
            return *entry + length;
    }
    return NULL;
}

static uint64_t read_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; (*text)++)
        number = 10 * number + (uint64_t)(**text - '0');
    *text += **text == ':';
    return number;
}

static struct mailbox *find_mailbox(void)
{
    const char *text = find_variable(MAILBOX_VARIABLE "=");
    long address = text ? SYSTEM_CALL(shmat, read_number(&text), NULL, 0, 0) : -1;
    if (address < 0)
        return NULL;
    struct mailbox *box = (struct mailbox *)address;
    if (box->secret == read_number(&text) && box->state != MAILBOX_CLOSED &&
        is_in_pid_namespace(box))
        return box;
    SYSTEM_CALL(shmdt, address, 0, 0, 0);
    return NULL;
}

static void start_main_thread(void)
{
    struct ticker *ticker = ticker_take();
    ticker->stack_size = MAIN_STACK_ROOM;
    ticker->stack_top = getauxval(AT_RANDOM) & ~(sizeof(uint64_t) - 1);
    ticker->stack_bottom = ticker->stack_top - ticker->stack_size;
    pthread_setspecific(ticker_key, ticker);
    ticker_start(ticker);
}

__attribute__((constructor)) static void start(void)
{
    /* A signal handler may call these, and must not be the one to look them up. */
    (void)NEXT(pthread_sigmask);
    (void)NEXT(sigprocmask);
    (void)NEXT(signal);
    (void)NEXT(sigaltstack);
    struct sigaction inherited;
    if (NEXT(sigaction)(TICK_SIGNAL, NULL, &inherited) != 0 || inherited.sa_handler != SIG_DFL)
        return;
    struct mailbox *box = find_mailbox();
    if (!box || pthread_key_create(&ticker_key, end_thread) != 0)
        return;
    struct sigaction action = {.sa_sigaction = ticker_handle,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    NEXT(sigaction)(TICK_SIGNAL, &action, NULL);
    own_pid = SYSTEM_CALL(getpid, 0, 0, 0, 0);
    period_ns = box->period_ns;
    mailbox = box;
    if (__register_atfork)
        __register_atfork(NULL, NULL, begin_child, NULL);
    start_main_thread();
}
