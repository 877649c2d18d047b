/* A library whose function costs less than the stub through which it is called. */
void do_nothing(void);

void do_nothing(void)
{
}
