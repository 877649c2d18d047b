/* `weft doctor`. */
#pragma once

/* Returns the exit status. */
int doctor_main(int argc, char **argv);
