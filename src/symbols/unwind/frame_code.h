/* Rules for code without unwind information, read from its instructions. Each architecture has its
 * own way to do that. */
#pragma once

#include "base/pair_map.h"
#include "symbols/elf_file.h"
#include "symbols/unwind/rule.h"

/* False unless the code shows the rule. `stages` keeps what has been learned about `file`, so that
 * each of its functions is decoded once; it starts empty. */
bool frame_code_rule(const struct elf_file *file, struct pair_map *stages, uint64_t address,
                     struct unwind_rule *rule);

/* Whether that rule is to be preferred to the one that unwind information has `described`. */
bool frame_code_is_surer(uint64_t address, struct unwind_rule described);
