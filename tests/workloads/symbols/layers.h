/* An inlined function in a file of its own, so that its frames differ from their callers' in file
 * as well as in line. */
#pragma once

#include "workload.h"

INLINED void inner(double seconds)
{
    burn(seconds); /* inner's work */
}
