/* A 32-bit program that needs no library: it counts, and then dies of an illegal instruction. */

void begin(void)
{
    for (volatile int round = 0; round < 20000000; round++)
        continue;
    __builtin_trap();
}
