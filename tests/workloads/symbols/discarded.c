/* A function that nothing calls. With --gc-sections its debug information stays behind at address
 * 0, and it is long enough to reach from there across all the real code. */
#define TEN_TIMES(statement)                                                                       \
    statement statement statement statement statement statement statement statement statement      \
        statement

void discarded(volatile long *counter);

static inline __attribute__((always_inline)) void discarded_step(volatile long *counter)
{
    *counter = *counter * 3 + 1;
}

void discarded(volatile long *counter)
{
    TEN_TIMES(TEN_TIMES(TEN_TIMES(discarded_step(counter); discarded_step(counter);)))
}
