/* The variables of a stopped frame that hold a value, in its function and its inlined calls. */
#pragma once

#include "symbols/dwarf/value.h"

struct frame_variable {
    const char *name; /* NULL unless the user wrote it */
    Dwarf_Die type;
    struct value value;
};

/* An array of struct frame_variable, innermost first. The arguments of the call in progress count
 * too, since the callee may have lost them. `line` is that of the frame's address, or 0. */
GArray *frame_variables(struct frame *frame, struct unit *unit, uint32_t line);
