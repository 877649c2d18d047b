/* Code that linkers, gcc, glibc and Linux put into every program without unwind information. Its
 * instructions are always the same, so its rules can be known from them. Each architecture has its
 * own. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/unwind/rule.h"

/* False unless `address` is in such code. */
bool stock_code_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule);

/* glibc ends clone's information before its system call, where it would be wrong for the child. For
 * an `address` from there to the return, this gives one whose row holds for the parent; else 0. */
uint64_t stock_code_before_clone(const struct elf_file *file, uint64_t address);
