/* Where in a file to put a probe that is to see a function's calls. */
#pragma once

#include "symbols/elf_file.h"

struct probe_place {
    const char *function;
    size_t argument_count; /* of the first ones, which the probe reads */
    uint64_t file_offset;  /* 0 if the file does not define the function */
};

/* Sets each `file_offset`, to where those arguments and the stack are as the caller left them. */
void probe_places_find(const struct elf_file *file, struct probe_place *places, size_t count);
