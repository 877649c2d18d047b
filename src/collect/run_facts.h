/* What a recording says of its command and its machine. */
#pragma once

#include <sys/types.h>
#include <sys/utsname.h>

#include "recording/records.h"

struct run_facts {
    struct utsname machine;
    char *command;
};

/* The record points into `facts` and to `program`. `pid` is 0 for a program that is yet to inherit
 * its CPUs from the recorder. */
struct run_record run_facts_init(struct run_facts *facts, const char *program, char *const *command,
                                 pid_t pid);
void run_facts_deinit(struct run_facts *facts);
