/* The word of an atomic instruction that a sample has landed on. */
#pragma once

#include "symbols/code/operation.h"
#include "symbols/polling.h"

/* For the one that ends at `address`, or else begins there; by the registers at `address`. */
struct word_address atomic_word_near(struct listing *code, uint64_t address);
