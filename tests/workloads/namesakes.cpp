/* Two overloads, of which the first runs for longer. */
#include "workload.h"

FRAME static void work(double seconds)
{
    burn(seconds);
}

FRAME static void work(int milliseconds)
{
    burn(milliseconds / 1000.0); /* the shorter */
}

int main()
{
    work(0.2);
    work(50);
    return 0;
}
