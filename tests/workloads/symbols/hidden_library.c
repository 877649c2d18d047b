/* A library whose time goes to a static function that directly follows an exported one. */
#include "workload.h"

int exported_neighbour(int value);
void library_entry(double seconds);

FRAME int exported_neighbour(int value)
{
    return value + 1;
}

FRAME static void hidden(double seconds)
{
    burn(seconds);
}

FRAME void library_entry(double seconds)
{
    hidden(seconds);
}
