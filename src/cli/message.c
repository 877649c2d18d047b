#include "cli/message.h"

#include <glib.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/progress.h"

void message_print(const char *message)
{
    g_autofree char *printable = text_printable(message);
    progress_clear();
    (void)fprintf(stderr, "weft: %s\n", printable);
}
