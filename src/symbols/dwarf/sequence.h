/* The containers of the standard libraries whose elements lie side by side: C++'s vector, and
 * Rust's Vec and slices. */
#pragma once

#include "symbols/dwarf/value.h"

struct sequence {
    Dwarf_Die element;
    uint64_t runtime_address;
    uint64_t size; /* in bytes; 0 when the value is not known well enough */
};

/* False unless `record`, a standard library's type that lies at `offset` in `value`, is one. */
bool sequence_read(Dwarf_Die *record, const struct value *value, uint64_t offset,
                   const struct memory *memory, struct sequence *sequence);
