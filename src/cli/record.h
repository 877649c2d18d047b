/* `weft record`. */
#pragma once

/* argv[0] is "record". Returns the exit status: the program's, or 125 to 127 as `env` has them. */
int record_main(int argc, char **argv);
