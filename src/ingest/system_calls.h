/* The system calls in which a thread may block. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct system_call {
    const char *name;
    uint8_t argument_count; /* the registers after these hold leftovers, which may be secrets */
    bool takes_descriptor;  /* as its first argument */
};

/* For a number that is not in the table, the name is NULL and there are no arguments. */
struct system_call system_call_describe(uint32_t number);
