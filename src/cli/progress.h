/* One line on standard error that says what a slow step is doing and overwrites itself. It appears
 * only on a terminal, and changes at most ten times a second. Callers decide when a step has become
 * slow. Any thread may call these. */
#pragma once

void progress_show(const char *step);
/* Removes the line, if there is one. */
void progress_clear(void);
