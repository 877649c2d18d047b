// Built twice, with and without SECOND, and linked: two static functions and two overloads.
#include "workload.h"

#define APART __attribute__((noinline))

APART static void helper()
{
    burn(0.05);
    asm volatile("");
}

#ifdef SECOND
void second()
{
    helper();
}
#else
void second();

APART void over(int)
{
    burn(0.05);
    asm volatile("");
}

APART void over(double)
{
    burn(0.05);
    asm volatile("");
}

/* A global function and a part of it, named as the compiler names one. */
APART static void part() asm("whole.cold");
static void part()
{
    burn(0.05);
    asm volatile("");
}

extern "C" APART void whole()
{
    burn(0.05);
    part();
}

int main()
{
    helper();
    second();
    over(1);
    over(1.0);
    whole();
}
#endif
