/* layers SECONDS: spends them in main > outer > middle > inner, of which the last two are inlined.
 * It links with other_unit.c, which then spends as much in main > elsewhere > inner. */
#include "layers.h"

void elsewhere(double seconds) __attribute__((weak));

INLINED void middle(double seconds)
{
    inner(seconds); /* middle's call */
}

FRAME static void outer(double seconds)
{
    middle(seconds); /* outer's call */
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    outer(seconds_argument(argv, 1));
    if (elsewhere)
        elsewhere(seconds_argument(argv, 1));
    return 0;
}
