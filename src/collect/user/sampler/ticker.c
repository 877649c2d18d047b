#include "collect/user/sampler/ticker.h"

#include <sys/mman.h>
#include <time.h>

#include "collect/user/sampler/machine.h"

enum {
    TICKER_LIMIT = 4096,
    SMALLEST_PAGE_SIZE = 4096,
    /* Only the pages that are used cost memory. */
    LEAST_SIGNAL_STACK_SIZE = 64 << 10,
    LARGEST_SIGNAL_STACK_SIZE = 8 << 20,
    GUARD_SIZE = 64 << 10, /* the largest page */
    NS_PER_S = 1000000000,
};

struct mailbox *mailbox;
uint64_t period_ns;
uint32_t unload_count;

static uint32_t handler_count; /* that are using the mailbox */
static struct ticker tickers[TICKER_LIMIT];

static bool claim(uint32_t *state, uint32_t claimed)
{
    uint32_t free = 0;
    return __atomic_load_n(state, __ATOMIC_RELAXED) == free &&
           __atomic_compare_exchange_n(state, &free, claimed, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

struct ticker *ticker_take(void)
{
    for (struct ticker *ticker = tickers; ticker < tickers + TICKER_LIMIT; ticker++) {
        if (claim(&ticker->is_taken, true))
            return ticker;
    }
    return NULL;
}

static void unmap_signal_stack(struct ticker *ticker)
{
    if (ticker->signal_stack.ss_sp)
        SYSTEM_CALL(munmap, (char *)ticker->signal_stack.ss_sp - GUARD_SIZE,
                    ticker->signal_stack.ss_size + GUARD_SIZE, 0, 0);
    ticker->signal_stack = (stack_t){0};
}

/* A coroutine's stack may have no room for a signal's frame. The program's own handlers may end up
 * here too, so it is as large as the thread's stack, and has a guard. */
static void map_signal_stack(struct ticker *ticker)
{
    size_t size = ticker->stack_size < LEAST_SIGNAL_STACK_SIZE     ? LEAST_SIGNAL_STACK_SIZE
                  : ticker->stack_size < LARGEST_SIGNAL_STACK_SIZE ? ticker->stack_size
                                                                   : LARGEST_SIGNAL_STACK_SIZE;
    if (ticker->signal_stack.ss_size >= size)
        return;
    unmap_signal_stack(ticker);
    long address = SYSTEM_CALL(mmap, NULL, size + GUARD_SIZE, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK);
    if (address < 0)
        return;
    SYSTEM_CALL(mprotect, address, GUARD_SIZE, PROT_NONE, 0);
    ticker->signal_stack = (stack_t){.ss_sp = (char *)address + GUARD_SIZE, .ss_size = size};
}

/* One of the program's own may be too small, or freed, so a thread that has one is left alone. */
static bool set_signal_stack(struct ticker *ticker)
{
    stack_t stack = {0};
    SYSTEM_CALL(sigaltstack, NULL, &stack, 0, 0);
    if (!(stack.ss_flags & SS_DISABLE))
        return stack.ss_sp == ticker->signal_stack.ss_sp;
    map_signal_stack(ticker);
    return ticker->signal_stack.ss_sp &&
           SYSTEM_CALL(sigaltstack, &ticker->signal_stack, NULL, 0, 0) == 0;
}

/* One that cannot be taken away, since the thread is on it, is given up. */
static void unset_signal_stack(struct ticker *ticker)
{
    stack_t stack = {0};
    SYSTEM_CALL(sigaltstack, NULL, &stack, 0, 0);
    if (stack.ss_sp && stack.ss_sp == ticker->signal_stack.ss_sp &&
        SYSTEM_CALL(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL, 0, 0) != 0)
        ticker->signal_stack = (stack_t){0};
}

void ticker_stop(struct ticker *ticker)
{
    if (!__atomic_load_n(&ticker->timer, __ATOMIC_SEQ_CST))
        return;
    int timer = __atomic_exchange_n(&ticker->timer, 0, __ATOMIC_SEQ_CST);
    if (timer)
        SYSTEM_CALL(timer_delete, timer - 1, 0, 0, 0);
}

void ticker_start(struct ticker *ticker)
{
    if (!mailbox || !set_signal_stack(ticker))
        return;
    ticker->pid = (uint32_t)SYSTEM_CALL(getpid, 0, 0, 0, 0);
    ticker->tid = (uint32_t)SYSTEM_CALL(gettid, 0, 0, 0, 0);
    struct sigevent event = {.sigev_value.sival_ptr = ticker,
                             .sigev_signo = TICK_SIGNAL,
                             .sigev_notify = SIGEV_THREAD_ID,
                             ._sigev_un._tid = (pid_t)ticker->tid};
    int timer = 0;
    if (SYSTEM_CALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer, 0) != 0)
        return;
    __atomic_store_n(&ticker->timer, timer + 1, __ATOMIC_SEQ_CST);
    if (!__atomic_load_n(&mailbox, __ATOMIC_SEQ_CST)) {
        ticker_stop(ticker);
        return;
    }
    uint64_t signals = UINT64_C(1) << (TICK_SIGNAL - 1);
    SYSTEM_CALL(rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals);
    /* The first scheduler tick finds it due, so that a short thread has its fair chance. */
    struct itimerspec times = {{(time_t)(period_ns / NS_PER_S), (long)(period_ns % NS_PER_S)},
                               {0, 1000}};
    SYSTEM_CALL(timer_settime, timer, 0, &times, NULL);
}

void ticker_release(struct ticker *ticker)
{
    ticker_stop(ticker);
    unset_signal_stack(ticker);
    __atomic_store_n(&ticker->is_taken, false, __ATOMIC_RELEASE);
}

void tickers_stop(void)
{
    __atomic_store_n(&mailbox, NULL, __ATOMIC_SEQ_CST);
    for (struct ticker *ticker = tickers; ticker < tickers + TICKER_LIMIT; ticker++)
        ticker_stop(ticker);
}

void tickers_free_memory(struct mailbox *box, struct ticker *own)
{
    while (__atomic_load_n(&handler_count, __ATOMIC_SEQ_CST))
        SYSTEM_CALL(sched_yield, 0, 0, 0, 0);
    SYSTEM_CALL(shmdt, box, 0, 0, 0);
    if (!own)
        return;
    unset_signal_stack(own);
    unmap_signal_stack(own);
}

void tickers_forget_others(struct ticker *own)
{
    handler_count = 0;
    /* They are taken in order, so the first that was never used ends the search. */
    for (struct ticker *ticker = tickers;
         ticker < tickers + TICKER_LIMIT && (ticker->is_taken || ticker->stack_size); ticker++) {
        ticker->timer = 0;
        ticker->is_taken = ticker == own;
    }
}

/* On a stack that is not the thread's own, only the present page is sure to be there. */
static void copy_stack(struct mailbox_sample *sample, const struct ticker *ticker)
{
    uintptr_t pointer = sample->registers[CONTEXT_STACK_POINTER] & ~(sizeof(uint64_t) - 1);
    bool is_own = pointer >= ticker->stack_bottom && pointer < ticker->stack_top;
    uintptr_t page = pointer & ~(uintptr_t)(SMALLEST_PAGE_SIZE - 1);
    uintptr_t bottom = is_own ? ticker->stack_bottom : page;
    uintptr_t end = is_own ? ticker->stack_top : pointer == page ? page : page + SMALLEST_PAGE_SIZE;
    uintptr_t begin = pointer >= bottom + RED_ZONE_SIZE ? pointer - RED_ZONE_SIZE : pointer;
    sample->stack_address = begin;
    sample->stack_size = end - begin < MAILBOX_STACK_SIZE ? end - begin : MAILBOX_STACK_SIZE;
    const volatile uint64_t *words = (const uint64_t *)begin;
    for (size_t i = 0, count = sample->stack_size / sizeof *words; i < count; i++)
        sample->stack[i] = words[i];
}

static void post_sample(struct mailbox *box, struct ticker *ticker, uint32_t period_count,
                        const ucontext_t *context)
{
    if (box->state == MAILBOX_CLOSED)
        ticker_stop(ticker);
    if (box->state != MAILBOX_OPEN)
        return;
    for (uint32_t slot = 0; slot < box->slot_count; slot++) {
        if (!claim(&box->slot_states[slot], SLOT_CLAIMED))
            continue;
        struct mailbox_sample *sample = mailbox_samples(box, box->slot_count) + slot;
        sample->pid = ticker->pid;
        sample->tid = ticker->tid;
        sample->period_count = period_count;
        sample->unload_count = unload_count;
        sample->number = __atomic_fetch_add(&box->sample_count, 1, __ATOMIC_RELAXED);
        const volatile uint64_t *registers = context_registers(context);
        for (size_t i = 0; i < CONTEXT_REGISTER_COUNT; i++)
            sample->registers[i] = registers[i];
        copy_stack(sample, ticker);
        __atomic_store_n(&box->slot_states[slot], SLOT_FULL, __ATOMIC_RELEASE);
        return;
    }
    __atomic_fetch_add(&box->dropped_count, 1, __ATOMIC_RELAXED);
}

void ticker_handle(int number, siginfo_t *information, void *context)
{
    (void)number;
    struct ticker *ticker = information->si_value.sival_ptr;
    if (information->si_code != SI_TIMER ||
        (uintptr_t)ticker - (uintptr_t)tickers >= sizeof tickers)
        return;
    __atomic_fetch_add(&handler_count, 1, __ATOMIC_SEQ_CST);
    struct mailbox *box = __atomic_load_n(&mailbox, __ATOMIC_SEQ_CST);
    if (box)
        post_sample(box, ticker, 1 + (uint32_t)information->si_overrun, context);
    __atomic_fetch_sub(&handler_count, 1, __ATOMIC_RELEASE);
}
