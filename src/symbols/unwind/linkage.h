/* The functions that a file takes from others and offers to them, by name. */
#pragma once

#include "symbols/elf_file.h"

struct linkage;

/* `file` must outlive it. */
struct linkage *linkage_create(const struct elf_file *file);
void linkage_destroy(struct linkage *linkage);

/* The function that the call before `return_address` imports; NULL for any other call. */
const char *linkage_import(struct linkage *linkage, uint64_t return_address);
/* The address of the function that the file exports as `name`, or 0. */
uint64_t linkage_export(const struct linkage *linkage, const char *name);
