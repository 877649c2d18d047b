/* The descriptors that Weft inherits are meant for the program. The other end of a pipe must see it
 * close, and a lock must come free, when the program closes it. */
#pragma once

#include <glib.h>

/* The open ones above standard error. Call it before opening any. */
GArray *descriptors_list_inherited(void);
/* Closes those but `kept`, which may be -1, and lets go of standard input and output. */
void descriptors_let_go(const GArray *inherited, int kept);
