/* `weft view`. */
#pragma once

/* Returns the exit status. `argv` begins with the command's name. */
int view_main(int argc, char **argv);
