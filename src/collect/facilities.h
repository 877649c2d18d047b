/* Tries what recording needs of the machine, with the rights that this process has. Nothing that it
 * does outlasts the call, and it looks only at processes of its own. */
#pragma once

#include <glib.h>

enum facility_verdict {
    FACILITY_WORKS,
    FACILITY_IS_LIMITED,
    FACILITY_FAILS,
};

struct facility {
    const char *name;
    enum facility_verdict verdict;
    char *detail; /* it has nothing private in it, not even a path */
    char *remedy; /* a command; NULL if none is needed, or none would help */
};

/* An array of them. Call it while the process has one thread. */
GArray *facilities_try(void);
/* The collector that `weft record` would choose, to follow "uses". */
const char *facilities_describe_collector(void);
