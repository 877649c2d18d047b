/* Debug files from the servers in $DEBUGINFOD_URLS. This is the only code that uses the network,
 * and it does nothing unless the options ask for it. */
#pragma once

#include "symbols/environment.h"

/* The path of the downloaded file, or NULL. Free it with g_free. */
char *debuginfod_download(struct environment *environment, const char *build_id);
