/* A second compilation unit for layers.c. It calls `inner` both inlined and out of line. */
#include "layers.h"

void elsewhere(double seconds);

static void (*volatile out_of_line)(double) = inner;

FRAME void elsewhere(double seconds)
{
    inner(seconds / 2); /* elsewhere's call */
    out_of_line(seconds / 2);
}
