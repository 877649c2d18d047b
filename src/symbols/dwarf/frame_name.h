/* Names a word by the variables of a frame that hold it or point at what does. A type is believed
 * only if it has something at that very place that a thread can wait on. */
#pragma once

#include "symbols/dwarf/catalog.h"
#include "symbols/dwarf/frame_variables.h"

/* `variables` holds struct frame_variable. Of several answers it gives the most telling. */
struct data_name frame_name(struct catalog *catalog, const GArray *variables,
                            const struct memory *memory, struct sought_word word);
