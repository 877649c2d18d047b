/* The viewer's files, which are built into the program. */
#pragma once

#include "server/ask.h"

/* False if there is none of that name. "" is the page. */
bool assets_find(const char *name, struct reply *reply);
