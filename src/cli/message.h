/* What Weft itself has to say, as one line on standard error. */
#pragma once

/* Names inside `message` are shown as text. */
void message_print(const char *message);
