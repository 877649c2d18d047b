/* A CPU-time timer for each thread of the program, and the handler that samples it.
 *
 * The kernel raises such a timer's signal as the thread returns to user space, so it interrupts no
 * system call. The handler has a stack of its own, and neither waits, allocates nor calls anything.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collect/user/sampler/mailbox.h"

/* It is ignored by default, so it harms nobody if the handler is ever taken away. */
#define TICK_SIGNAL SIGURG

struct ticker {
    uint32_t is_taken;
    int timer; /* the kernel's id plus one, or 0 */
    uint32_t pid;
    uint32_t tid;
    uintptr_t stack_bottom; /* all between these two is mapped */
    uintptr_t stack_top;
    stack_t signal_stack; /* is kept for the next thread */

    /* For the thread that is being made. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
};

/* NULL while nothing is sampled. */
extern struct mailbox *mailbox;
extern uint64_t period_ns;
extern uint32_t unload_count;

/* NULL when there are too many. */
struct ticker *ticker_take(void);
/* Has the calling thread sampled, unless it has a signal stack of its own. */
void ticker_start(struct ticker *ticker);
void ticker_stop(struct ticker *ticker);
/* Call it on the ticker's thread, if that was started. */
void ticker_release(struct ticker *ticker);

void tickers_stop(void);
/* After that, unmaps what no other thread needs. `own` is the calling thread's, or NULL. */
void tickers_free_memory(struct mailbox *box, struct ticker *own);
/* In a new process, whose one thread had `own`. That may be NULL. */
void tickers_forget_others(struct ticker *own);

void ticker_handle(int number, siginfo_t *information, void *context);
